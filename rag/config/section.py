"""What all the tables of settings share."""

from pydantic import BaseModel, ConfigDict

PHASES = {0: "empty knowledge base", 1: "one document", 2: "full corpus", 3: "tuned retrieval"}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
