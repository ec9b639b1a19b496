"""Which model writes the questions, and what it will cost."""

import logging

from rag.config import ModelSettings, Settings

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
TOO_SMALL = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct")


def writer_settings(settings: Settings) -> ModelSettings:
    writer, generator = settings.writer, settings.generator
    if writer.model:
        return writer
    if generator.base_url:
        return generator
    if generator.model in TOO_SMALL:
        return writer.model_copy(update={"model": DEFAULT})
    return generator.model_copy(update={"max_tokens": writer.max_tokens, "batch_size": writer.batch_size})


def say_cost(writer: ModelSettings, seconds: float) -> None:
    """`seconds` is how long the default writer takes for the job. docs/generate.md has the measurements."""
    if writer.model == DEFAULT and not writer.base_url:
        logging.getLogger("rag").info(
            "%s writes the questions. It takes 6 GB of disk, 8 GB of memory, and about %d minutes on one core. "
            "You can stop and resume. To use another model or an endpoint, see the settings under [writer].",
            DEFAULT,
            2 + seconds / 60,
        )
