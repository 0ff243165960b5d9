"""What `audit` decides and costs on real weights, for docs/audit.md. Run it on an idle machine.

It needs `transformers`, which downloads the two models.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
import transformers

import lastbit

_TOKENS = 32
_TEXT = (
    "The harbour froze early that year, and the ferries stayed at their moorings until March. "
    "People walked across the ice to the market instead, pulling their shopping home on sledges "
    "while the light lasted."
)
_MODELS = {
    "distilbert/distilgpt2": transformers.AutoModelForCausalLM,
    "distilbert/distilbert-base-uncased": transformers.AutoModelForMaskedLM,
}


def _measure(name: str, dtype: str, out: Path | None) -> str:
    """A row of the table. The peak is that of the whole process, with the model in it."""
    transformers.logging.disable_progress_bar()
    model = _MODELS[name].from_pretrained(name, dtype=getattr(torch, dtype)).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(_TEXT, return_tensors="pt", truncation=True, max_length=_TOKENS)
    assert inputs["input_ids"].shape == (1, _TOKENS)
    start, cpu_start = time.perf_counter(), time.process_time()
    report = lastbit.audit(model, inputs)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(report, flush=True)
    short = name.partition("/")[2]
    if out:
        report.write_report(out / f"{short}-{dtype}")
    verdicts = [call.verdict for call in report.calls]
    decided = 1 - verdicts.count("undecided") / len(verdicts)
    return (
        f"| {short} | {dtype} | {len(verdicts)} | {decided:.0%} | {verdicts.count('failed')} | "
        f"{seconds:.0f} | {cpu_seconds:.0f} | {peak:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="a folder for the four reports")
    out = parser.parse_args().out
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [
            pool.submit(_measure, name, dtype, out).result()
            for name in _MODELS
            for dtype in ("float32", "bfloat16")
        ]
    print("| Model | dtype | Calls | Decided | Failed | Seconds | CPU seconds | Peak GiB |")
    print("|---|---|---:|---:|---:|---:|---:|---:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
