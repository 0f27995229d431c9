"""Each case marks its values «so». It must give exactly those in every layout, also when escaped as JSON."""

import base64
import json
import re
from random import Random

import pytest

from gateway.privacy.detectors import find_values
from gateway.privacy.findings import KINDS
from tests.support.agent_layouts import LAYOUTS, escape
from tests.support.made_up_keys import (
    PREFIXED_FORMATS,
    PRIVATE_KEY_LABELS,
    make_jwt,
    make_key,
    make_private_key,
)

TOKEN = make_key("mistral", Random(1))
AWS_SECRET = make_key("aws-secret", Random(2))
BASIC = base64.b64encode(b"ann:tiger42").decode()

SECRETS = f"""
DB_PASSWORD=«tiger»
DB_PASSWORD=«tiger42» # the database
export PGPASSWORD='«a b$c#1»'
SMTP_PASS="«Grüße-42»"
JWT_SECRET=«supersecretkey»
SECRET_KEY_BASE=«{TOKEN}»
MAPS_KEY=«{TOKEN}»
API_KEY_2=«{TOKEN}»
ADMIN_PASSWORD=«k9Xq(2vB.z7»
docker run -e MYSQL_ROOT_PASSWORD=«tiger» mysql
ENV API_TOKEN «{TOKEN}»
aws_secret_access_key = «{AWS_SECRET}»
{{"SecretAccessKey": "«{AWS_SECRET}»", "Region": "eu"}}
{{"password":"«ti\\"ger\\\\42»","user":"ann"}}
  password: «swordfish»
  password: "«correct horse battery staple»"
  client-secret: «{TOKEN}»
- name: DB_PASSWORD⏎  value: "«tiger42»"
password = «swordfish»
const apiKey =⏎  "«{TOKEN}»";
API_KEY = (⏎    "«{TOKEN}»"⏎)
token: >-⏎  «{TOKEN}»
SECRET_KEY = '«django-insecure-#k(2v$=x@9!q^b&7z)w+»'
//registry.example.com/:_authToken=«{TOKEN}»
{{"auths": {{"example.com": {{"auth": "«{BASIC}»"}}}}}}
PASSWORD=«123456»
mount -o user=ann,password=«tiger42»,uid=1000
PASSWORD=«pa$$word»
API_KEY=«abc123»
"password": "«mysecretpassword»"
postgres://ann:«@tiger42»@db.example.com/shop
spring.datasource.password=«tiger42»
password: str = "«tiger42»"
connect(user="ann", password="«tiger42»")
os.environ["SERVICE_API_KEY"] = "«{TOKEN}»"
os.getenv("DB_PASSWORD", "«tiger42»")
define( 'DB_PASSWORD', '«tiger42»' );
Cookie: sessionid=«019b7a3c-5e21-7c40-9d6f-3b8e1a2c4f57»
const apiKey = `«{TOKEN}»`;
const apiKey: string = '«{TOKEN}»';
token := "«{TOKEN}»"
var password string = "«tiger42»"
'password' => '«tiger42»',
<password>«tiger42»</password>
<add key="ApiKey" value="«{TOKEN}»"/>
login --password «tiger42» --verbose
login --api-key=«{TOKEN}» --verbose
mysql -u root -p«tiger42» shop
redis-cli -a «tiger42» ping
curl -u ann:«tiger42» https://example.com
curl -u "ann:«tiger42»" https://example.com
CREATE USER ann WITH PASSWORD '«tiger42»';
machine example.com login ann password «tiger42»
The password is «tiger42» for now.
https://example.com/a?access_token=«{TOKEN}»&page=2
https://example.com/a?page=2&key=«{TOKEN}»#top
postgres://ann:«tiger42»@db.example.com:5432/shop
postgres://ann:«ti/g#er@42»@db.example.com/shop
redis://:«tiger»@cache:6379
https://«{TOKEN}»@git.example.com/shop.git
ann:«tiger42»@tcp(db:3306)/shop
ann:«tiger42»@proxy.example.com:8080
Server=db;User Id=ann;Password=«tiger42»;Encrypt=true
AccountName=shop;AccountKey=«{AWS_SECRET}==»;EndpointSuffix=core.windows.net
curl -H "Authorization: Bearer «{TOKEN}»" https://example.com
{{"Authorization": "Basic «{BASIC}»"}}
Authorization: Token «{TOKEN}»
x-api-key: «{TOKEN}»
Cookie: theme=dark; sessionid=«{TOKEN}»; lang=en
https://hooks.slack.com/services/«T01AB2CD3/B04EF5GH6/{TOKEN}»
It expired: «{make_jwt(Random(3))}».
"""
CASES = {
    "secrets": SECRETS,
    "email": """
«ann@example.com»
Write to «Ann.O'Neil+news@mail.example.co.uk».
<a href="mailto:«ann@example.com»">
'«ann@example.com»','«bo@example.org»'
请发给«ann@example.com»谢谢
«józef@bücher.example»
members: user:«ann@example.com»
https://example.com/join?email=«ann%40example.com»&x=1
""",
    "phone": """
It is «+44 20 7946 0958», or «+14155552671».
(«+49 (0)30 901820»)
Acme, «(415) 555-2671 ext. 12»
CA 94105 «415-555-2671»
Paris, «01 42 68 53 00»
London «020 7946 0958»
Tel.: «030/901820»
{"phoneNumber": "«4155552671»"}
Please call her on «612 345 678» today.
""",
    "card": """
«4111111111111111»
Pay with «4111 1111 1111 1111» 12/29.
Amex «3782-822463-10005».
ann,«5555555555554444»,12
ann,«5555555555554444».0,12
""",
    "iban": """
«DE89370400440532013000»
To «GB82 WEST 1234 5698 7654 32» NOW.
iban=«nl91abna0417164300»
""",
    "ssn": """
«536-90-4399»
SSN: «536904399»
""",
    "ip": """
«203.0.113.7»
From «192.168.1.20»:8080 to «10.0.0.0»/8.
http://[«2001:db8::8a2e:370:7334»]:80/
addr:«fe80::1ff:fe23:4567:890a»%eth0
::ffff:«203.0.113.7»
""",
}
HARMLESS = """
password = os.environ["DB_PASSWORD"]
password = process.env.DB_PASSWORD
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=$(cat /run/password)
DB_PASSWORD=⏎DB_HOST=localhost
password:⏎  "type": "string"
DB_PASSWORD_FILE=/run/secrets/db
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_password }}"
token = get_token()
def login(password: str, api_key: SecretStr | None = None, pwd=None):
    password: string;
    self.password = password
    password = answer
connect(password=password, token=self.oauth2_token)
password = input("Password: ") or getpass("Again: ")
if password == other:
API_KEY=your-api-key-here
API_KEY="<your key>"
API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
password = "********"
{"password": "Enter your password", "max_tokens": 100000, "token": "identifier"}
:param password: user's password
API_KEY=HIDDEN_SECRETS_0123456789ab
password: "HIDDEN_SECRETS_0123456789ab"
Authorization: Bearer HIDDEN_SECRETS_0123456789ab
postgres://ann:HIDDEN_SECRETS_0123456789ab@db.example.com
Call HIDDEN_PHONE_415555267100 or HIDDEN_CARD_630427373398.
postgres://user:password@db.example.com/shop
user:pass@host.example.com
http://localhost:8080/@scope/name
class="sk-toggleable-label-arrow-container" task-runner-for-the-whole-repository
Basic authentication uses a bearer certificate.
docker run -p 8080:80 -u 1000:1000 image
if line == "-----BEGIN PRIVATE KEY-----":⏎    return parse(line)
git@github.com:ann/shop.git icon@2x.png react@18.2.0
x = 1⏎@pytest.fixture
2026-12-31 19:49:43.123456 call took 1234567 ns at 1798746583123
Called on 31.12.2026, and on 2026-12-31.
550e8400-e29b-41d4-a716-446655440000
{"session_id": "019b7a3c-5e21-7c40-9d6f-3b8e1a2c4f57"}
0.4111111111111111 4111111111111112 4111111111111111.05
The order number is 415-555-2671.
[100 200 3000] 1 000 000 +0.12345678
000-12-3456 536904399
DE89370400440532013001
127.0.0.1 0.0.0.0 ::1 255.255.255.0 999.1.1.1 1.3.6.1.5.5.7
version 1.2.3.4, v1.2.3.4, numpy==1.2.3.4, Chrome/120.0.0.0
linux-2.6.8.1 // 7.6.3.1 Boston, MA 02111-1307
types={month:!0,password:!0,range:!0} ["password=",12345,"x"]
a[2000::2] Face::add 12:30:45 00:1a:2b:3c:4d:5e
"""


def find(text, kinds=KINDS):
    return sorted(find_values(text, kinds, lambda: None), key=lambda finding: finding.start)


def check(marked, kind):
    expected = [(kind, value) for value in re.findall("«(.*?)»", marked)]
    for name, lay_out in LAYOUTS.items():
        text = lay_out("Größe 😀\n" + re.sub("[«»]", "", marked).replace("⏎", "\n") + "\nnext line\n")
        assert [(found.kind, text[found.start : found.end]) for found in find(text)] == expected, name
        text = json.dumps({"output": text})
        escaped = [(kind, escape(value)) for kind, value in expected]
        assert [(found.kind, text[found.start : found.end]) for found in find(text)] == escaped, f"{name}, escaped"


@pytest.mark.parametrize(("kind", "case"), [(kind, case) for kind in CASES for case in CASES[kind].strip().split("\n")])
def test_a_value_is_found_whole_and_alone(kind, case):
    check(case, kind)


@pytest.mark.parametrize("case", HARMLESS.strip().split("\n"))
def test_references_examples_and_other_numbers_are_left(case):
    check(case, "")


@pytest.mark.parametrize("name", PREFIXED_FORMATS)
def test_a_vendors_key_needs_no_name(name):
    check(f"«{make_key(name, Random(1))}» failed, so try «{make_key(name, Random(2))}».", "secrets")


@pytest.mark.parametrize("label", PRIVATE_KEY_LABELS)
@pytest.mark.parametrize("part", [slice(None), slice(-2), slice(-4, None)], ids=["whole", "head", "tail"])
@pytest.mark.parametrize("line_format", ["{}", "    {}", '    "{}\\n" +'], ids=["file", "indented", "source"])
def test_each_line_of_a_private_key_is_a_finding(label, part, line_format):
    lines, secret_lines = make_private_key(Random(label), label)
    marked = [f"«{line}»" if line in secret_lines else line for line in lines[part]]
    check("\n".join(map(line_format.format, marked)), "secrets")


@pytest.mark.parametrize("separator", ["\n", "\\n", "\\\\n", " "])
def test_only_the_first_line_of_each_private_key_starts_a_value(separator):
    lines, secret_lines = make_private_key(Random(4))
    text = f'PRIVATE_KEY="{separator.join(lines)}"\n' * 2
    found = [(text[finding.start : finding.end], finding.is_continuation) for finding in find(text)]
    assert found == [(line, number > 0) for number, line in enumerate(secret_lines)] * 2


def test_a_last_line_that_looks_like_a_word_is_found_before_pgps_checksum():
    lines, secret_lines = make_private_key(Random(6), "PGP PRIVATE KEY BLOCK")
    check(f"{lines[0]}\n\n«{secret_lines[0]}»\n«word»\n«{secret_lines[-1]}»\n{lines[-1]}", "secrets")


def test_a_private_key_in_base64_is_found_and_a_certificate_is_not():
    key = "\n".join(make_private_key(Random(5))[0]).encode()
    certificate = key.replace(b"PRIVATE KEY", b"CERTIFICATE")
    check(f"a: «{base64.b64encode(key).decode()}»\nb: {base64.b64encode(certificate).decode()}", "secrets")


@pytest.mark.parametrize("value", ["203.0.113.7", "536-90-4399", "3782 822463 10005", "2026-12-31"])
def test_another_kind_is_no_phone_even_if_only_phones_are_hidden(value):
    assert find(f"phone: {value}", ["phone"]) == []
