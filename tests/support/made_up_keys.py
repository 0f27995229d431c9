"""This module makes up keys in the vendors' formats at run time, so that nothing in the repository looks like one.

`make_key("github", Random(1))` gives the same key each time. No key here opens anything.
"""

import base64
import json
import re
import string
import textwrap
from random import Random

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_letters + string.digits + "-_",
    "A": string.ascii_letters,
    "U": string.ascii_uppercase + "234567",
}
_UUID = "{h8}-{h4}-{h4}-{h4}-{h12}"

# In a format, `{h32}` stands for 32 characters of the alphabet `h`.
PREFIXED_FORMATS = {
    "hobgate": "hg_{h64}",
    "openai": "sk-proj-{u74}T3BlbkFJ{u74}",
    "openai-legacy": "sk-{a20}T3BlbkFJ{a20}",
    "anthropic": "sk-ant-api03-{u93}AA",
    "openrouter": "sk-or-v1-{h64}",
    "deepseek": "sk-{h32}",
    "groq": "gsk_{a52}",
    "xai": "xai-{a80}",
    "perplexity": "pplx-{a48}",
    "cerebras": "csk-{l48}",
    "nvidia": "nvapi-{u64}",
    "fireworks": "fw_{a24}",
    "together": "tgp_v1_{u43}",
    "hugging-face": "hf_{A34}",
    "replicate": "r8_{a37}",
    "langsmith": "lsv2_pt_{h32}_{h10}",
    "pinecone": "pcsk_{a6}_{a63}",
    "tavily": "tvly-dev-{a32}",
    "elevenlabs": "sk_{h48}",
    "aws": "AKIA{U16}",
    "aws-session": "IQoJb3JpZ2luX2Vj{b400}",
    "bedrock": "ABSK{b127}=",
    "google": "AIza{u35}",
    "google-oauth": "ya29.{u180}",
    "google-client": "GOCSPX-{u28}",
    "alibaba": "LTAI{a20}",
    "digitalocean": "dop_v1_{h64}",
    "databricks": "dapi{h32}",
    "heroku": "HRKU-{u60}",
    "netlify": "nfp_{a36}",
    "fly": "fm2_{b200}",
    "supabase": "sbp_{h40}",
    "planetscale": "pscale_pw_{u43}",
    "vault": "hvs.{u90}",
    "doppler": "dp.st.dev.{a43}",
    "pulumi": "pul-{h40}",
    "tailscale": "tskey-auth-{a12}-{a32}",
    "1password": "ops_eyJ{a300}",
    "age": "AGE-SECRET-KEY-1{U58}",
    "github": "ghp_{a36}",
    "github-fine-grained": "github_pat_{a22}_{a59}",
    "gitlab": "glpat-{u20}",
    "atlassian": "ATATT3{u177}={U8}",
    "npm": "npm_{a36}",
    "pypi": "pypi-AgE{u170}",
    "rubygems": "rubygems_{h48}",
    "docker": "dckr_pat_{u27}",
    "circleci": "CCIPAT_{a22}_{h40}",
    "sonar": "squ_{h40}",
    "postman": "PMAK-{h24}-{h34}",
    "sentry": "sntryu_{h64}",
    "grafana": "glsa_{a32}_{h8}",
    "new-relic": "NRAK-{U27}",
    "stripe": "sk_live_{a99}",
    "stripe-webhook": "whsec_{a32}",
    "square": "sq0atp-{u22}",
    "shopify": "shpat_{h32}",
    "slack": "xoxb-{d12}-{d13}-{a24}",
    "twilio": "SK{h32}",
    "sendgrid": "SG.{u22}.{u43}",
    "brevo": "xkeysib-{h64}-{a16}",
    "mailgun": "key-{h32}",
    "notion": "ntn_{d11}{a35}",
    "linear": "lin_api_{a40}",
    "figma": "figd_{u40}",
    "telegram": "{d10}:AA{u33}",
}
# Only the name or the place of these says that they are keys.
PLAIN_FORMATS = {
    "aws-secret": "{b40}",
    "azure-openai": "{h32}",
    "azure-storage": "{b86}==",
    "mistral": "{a32}",
    "cohere": "{a40}",
    "cloudflare": "{u40}",
    "uuid": _UUID,
}
PRIVATE_KEY_LABELS = (
    "PRIVATE KEY",
    "RSA PRIVATE KEY",
    "EC PRIVATE KEY",
    "OPENSSH PRIVATE KEY",
    "PGP PRIVATE KEY BLOCK",
)
_PASSWORD_WORDS = ("summer", "Dragon", "correct", "Harbour", "monkey", "Violet", "tiger", "Walnut")


def make_key(name: str, random: Random) -> str:
    """Makes a key of one of `PREFIXED_FORMATS` or `PLAIN_FORMATS`."""
    template = (PREFIXED_FORMATS | PLAIN_FORMATS)[name]
    return re.sub(r"\{(\w)(\d+)\}", lambda run: "".join(random.choices(_ALPHABETS[run[1]], k=int(run[2]))), template)


def make_jwt(random: Random) -> str:
    header = json.dumps({"alg": "HS256", "typ": "JWT"}).encode()
    claims = json.dumps({"sub": str(random.getrandbits(40)), "exp": random.getrandbits(31)}).encode()
    parts = (header, claims, random.randbytes(32))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def make_password(random: Random, symbols: str = "!@#%^&*-_+.") -> str:
    """Makes a password as a person would, or as a password manager would."""
    if random.random() < 0.5:
        words = "".join(random.sample(_PASSWORD_WORDS, random.randint(1, 2)))
        return f"{words}{random.randint(1, 2030)}{random.choice(['', '!'])}"
    return "".join(random.choices(_ALPHABETS["a"] + symbols, k=random.randint(10, 24)))


def make_private_key(random: Random, label: str = "PRIVATE KEY") -> tuple[list[str], list[str]]:
    """Makes the lines of a key file, and lists those of them that are secret."""
    body = base64.b64encode(random.randbytes(random.randint(100, 1200))).decode()
    secret_lines = textwrap.wrap(body, 70 if "OPENSSH" in label else 64)
    headers = []
    if "PGP" in label:
        headers = ["Version: GnuPG v2", ""]
        secret_lines.append("=" + base64.b64encode(random.randbytes(3)).decode())
    return [f"-----BEGIN {label}-----", *headers, *secret_lines, f"-----END {label}-----"], secret_lines
