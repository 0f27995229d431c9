"""This script runs in Presidio's own environment. It reads a JSON list of texts, and prints what Presidio finds."""

import json
import sys
from importlib import import_module
from importlib.metadata import version


def main() -> None:
    spacy_model, *entities = sys.argv[1:]
    configuration = {"nlp_engine_name": "spacy", "models": [{"lang_code": "en", "model_name": spacy_model}]}
    provider = import_module("presidio_analyzer.nlp_engine").NlpEngineProvider(nlp_configuration=configuration)
    # Presidio checks email addresses with tldextract, which would otherwise download a list of domains.
    tldextract = import_module("tldextract")
    vars(tldextract)["extract"] = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    analyzer = import_module("presidio_analyzer").AnalyzerEngine(nlp_engine=provider.create_engine())
    found = [
        [(result.entity_type, result.start, result.end) for result in analyzer.analyze(text, "en", entities)]
        for text in json.load(sys.stdin)
    ]
    json.dump({"version": version("presidio-analyzer"), "found": found}, sys.stdout)


if __name__ == "__main__":
    main()
