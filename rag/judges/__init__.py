"""Who gives the verdicts: the local judge, a language model, or stock ragas."""
