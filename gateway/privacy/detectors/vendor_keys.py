"""This module finds the keys and tokens that announce themselves with a prefix."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

from gateway.privacy.detectors.plausibility import MAX_SAMPLE_CHARACTERS, is_example, is_made_of_words, looks_random
from gateway.privacy.detectors.scanner import Anchor, Scanner, starts_word
from gateway.privacy.findings import Finding

_HEX = "[0-9a-fA-F]"
_UPPER = "[A-Z0-9]"
_BASE62 = "[A-Za-z0-9]"
_WORD = "[A-Za-z0-9_]"
_URL_SAFE = "[A-Za-z0-9_-]"
_DOTTED = "[A-Za-z0-9_.-]"
_BASE64 = "[A-Za-z0-9+/=_-]"


class KeyFormat(NamedTuple):
    """A key is a prefix and then a run of one alphabet. Formats drift, so the run has no greatest length."""

    vendor: str
    prefix: str
    alphabet: str
    min_characters: int


FORMATS = (
    KeyFormat("Hobgate", "hg_", _HEX, 64),
    KeyFormat("OpenAI, Anthropic, OpenRouter, DeepSeek and others", "sk-", _URL_SAFE, 20),
    KeyFormat("Groq", "gsk_", _BASE62, 30),
    KeyFormat("xAI", "xai-", _BASE62, 40),
    KeyFormat("Perplexity", "pplx-", _BASE62, 30),
    KeyFormat("Cerebras", "csk-", _BASE62, 30),
    KeyFormat("NVIDIA", "nvapi-", _URL_SAFE, 30),
    KeyFormat("Fireworks", "fw_", _BASE62, 20),
    KeyFormat("Together", "tgp_v1_", _URL_SAFE, 30),
    KeyFormat("Hugging Face", "(?:hf|api_org)_", _BASE62, 30),
    KeyFormat("Replicate", "r8_", _BASE62, 30),
    KeyFormat("LangSmith", "lsv2_(?:pt|sk)_", _WORD, 30),
    KeyFormat("Pinecone", "pcsk_", _WORD, 30),
    KeyFormat("Tavily", "tvly-", _URL_SAFE, 24),
    KeyFormat("AWS", "(?:AKIA|ASIA|ABIA|ACCA)", _UPPER, 16),
    KeyFormat("AWS Bedrock", "(?:ABSK|bedrock-api-key-)", _BASE64, 60),
    KeyFormat("AWS sessions", "(?:IQoJb3JpZ2lu|FwoGZXIvYXdz)", _BASE64, 60),
    KeyFormat("Google", "AIza", _URL_SAFE, 30),
    KeyFormat("Google OAuth", r"(?:ya29\.|GOCSPX-|1//0)", _DOTTED, 24),
    KeyFormat("Alibaba Cloud", "LTAI", _BASE62, 12),
    KeyFormat("DigitalOcean", "do[opr]_v1_", _HEX, 40),
    KeyFormat("Databricks", "dapi", "[0-9a-f-]", 32),
    KeyFormat("Heroku", "HRKU-", _URL_SAFE, 30),
    KeyFormat("Netlify", "nf[pcoub]_", _BASE62, 30),
    KeyFormat("Fly.io", "(?:fo1|fm[12][ar]?)_", _BASE64, 40),
    KeyFormat("Supabase", "(?:sbp|sb_secret)_", _URL_SAFE, 24),
    KeyFormat("PlanetScale", "pscale_(?:tkn|pw|oauth)_", _DOTTED, 24),
    KeyFormat("Vault", r"hv[sbr]\.", _URL_SAFE, 24),
    KeyFormat("Doppler", r"dp\.(?:pt|st|sa|ct|scim|audit)\.", _DOTTED, 30),
    KeyFormat("Pulumi", "pul-", _HEX, 40),
    KeyFormat("Tailscale", "tskey-", _URL_SAFE, 20),
    KeyFormat("1Password", "ops_eyJ", _BASE64, 40),
    KeyFormat("age", "AGE-SECRET-KEY-1", _UPPER, 50),
    KeyFormat("GitHub", "gh[pousr]_", _DOTTED, 30),
    KeyFormat("GitHub, fine-grained", "github_pat_", _WORD, 30),
    KeyFormat("GitLab", "gl(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-", _DOTTED, 20),
    KeyFormat("Atlassian", "(?:ATATT|ATCTT|ATBB)", _BASE64, 28),
    KeyFormat("npm", "npm_", _BASE62, 30),
    KeyFormat("PyPI", "pypi-Ag", _URL_SAFE, 40),
    KeyFormat("RubyGems", "rubygems_", _HEX, 40),
    KeyFormat("Docker", "dckr_[po]at_", _URL_SAFE, 20),
    KeyFormat("CircleCI", "CCIP(?:AT|RJ)_", _WORD, 30),
    KeyFormat("Sonar", "sq[upa]_", _HEX, 40),
    KeyFormat("Postman", "PMAK-", _URL_SAFE, 40),
    KeyFormat("Sentry", "sntry[su]_", _BASE64, 40),
    KeyFormat("Grafana", "gl(?:sa|c)_", _BASE64, 30),
    KeyFormat("New Relic", "NR(?:AK|II|AA)-", _URL_SAFE, 24),
    KeyFormat("Stripe", "[sr]k_(?:live|test|prod)_", _BASE62, 16),
    KeyFormat("Stripe's webhooks", "whsec_", _BASE64, 24),
    KeyFormat("ElevenLabs and others", "sk_", _BASE62, 32),
    KeyFormat("Square", "sq0(?:atp|csp)-", _URL_SAFE, 20),
    KeyFormat("Shopify", "shp(?:at|ca|pa|ss)_", _HEX, 30),
    KeyFormat("Slack", r"(?:xoxe\.xox[bp]|xox[abcdeoprs]|xapp)-", _URL_SAFE, 20),
    KeyFormat("Twilio", "SK", "[0-9a-f]", 32),
    KeyFormat("SendGrid", r"SG\.", _DOTTED, 50),
    KeyFormat("Brevo", "x(?:key|smtp)sib-", _URL_SAFE, 60),
    KeyFormat("Mailgun", "key-", "[0-9a-f]", 32),
    KeyFormat("Notion", "(?:ntn|secret)_", _BASE62, 40),
    KeyFormat("Linear", "lin_(?:api|oauth)_", _BASE62, 30),
    KeyFormat("Figma", "figd_", _URL_SAFE, 30),
    KeyFormat("JSON Web Tokens", "eyJ", _DOTTED, 30),
    KeyFormat("A PEM file in base64", "LS0tLS1CRUdJTi", _BASE64, 60),
)

# Longer runs in the anchor would multiply the states of RE2's automaton.
_ANCHOR = Anchor("|".join(f"{key.prefix}{key.alphabet}{{6}}" for key in FORMATS))
# The empty group comes last, so that `re` can pass over a format by its first letter. Its number names the format.
_KEY = re.compile("|".join(f"{key.prefix}(?={key.alphabet}{{{key.min_characters}}})()" for key in FORMATS))
_RUNS = {key.alphabet: re.compile(f"{key.alphabet}*") for key in FORMATS} | {
    # A full stop at the end belongs to the sentence.
    _DOTTED: re.compile(rf"(?:\.{{0,2}}{_URL_SAFE}++)*+"),
    _BASE64: re.compile(rf"(?:{_BASE64}++|\\/|\\u00(?:2[bB]|3[dD]))*+"),
}
_MAX_HEADER_CHARACTERS = 8192
_JWT = re.compile(rf"{_URL_SAFE}++\.{_URL_SAFE}*+\.")
_LONG_PART = re.compile(r"[A-Za-z0-9]{20}")


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, _ in scanner.find_anchors(_ANCHOR):
        match = _KEY.match(text, start) if starts_word(text, start) else None
        if match is None or match.lastindex is None:
            scanner.resume_at(start + 1)
            continue
        run = _RUNS[FORMATS[match.lastindex - 1].alphabet]
        sample = run.match(text, match.end(), match.end() + MAX_SAMPLE_CHARACTERS)
        if sample is None or not _is_key(match[0], sample[0]):
            scanner.resume_at(match.end())
            continue
        end = scanner.read_run(run, match.end())
        scanner.resume_at(end)
        if match[0] != "eyJ" or _JWT.match(text, start, min(end + 1, start + _MAX_HEADER_CHARACTERS)):
            yield Finding("secrets", start, end)


def _is_key(prefix: str, body: str) -> bool:
    if prefix == "LS0tLS1CRUdJTi":
        return b"PRIVATE KEY" in base64.b64decode(re.sub("[^A-Za-z0-9]", "A", prefix + body)[:56])
    if is_example(body):
        return False
    if prefix == "sk-":
        # Names of style classes and of Slovak pages begin like this too.
        return looks_random(body) or bool(_LONG_PART.search(body))
    return not (is_made_of_words(body) and re.search("[-_.]", body) and not _LONG_PART.search(body))
