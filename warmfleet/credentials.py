"""Telling a secret from a setting, by the value and by names that can mean nothing else.

There are two verdicts. What *is* a secret is refused in a stack file, so that verdict must leave no doubt. What *may
be* one is left out by `import`, where a false alarm costs only a note.
"""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# A login's password may hold `/` and `@`, so it runs to the last `@`. It is no port, variable or image tag.
_PASSWORD = r"""(?!\d{1,5}[/,;"']|[\\"']{0,2}(?:[$`]|%s|\{\{))\S{1,200}(?=@(?!sha\d+:))"""
_NOT_A_USER = r"(?!git@|(?:mailto|npm|jsr|serviceAccount):)(?<!--member[= ])(?<!--member[= ][\"'])"
# These are secrets wherever they stand, and each pattern covers the whole of one.
_CREDENTIAL = _any(
    r"\bgl(?:pat|rtr?|dt|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-[\w.-]{16,}|\bGR1348941[\w-]+",
    r"\b(?:gh[pousr]_|github_pat_|sq[apu]_|dckr_pat_|glsa_|[sr]k_live_|pul-(?=[\da-f]{40})|pypi-AgE)[\w-]{20,}",
    r"\b(?:xox[a-z]-|AIza|AKCp|cmVmdGtu|hv[sb]\.|ya29\.|sk-(?:ant|proj)-)[\w-]{10,}|\b(?:npm|hf)_[A-Za-z0-9]{30,}",
    r"\bA[KS]IA[A-Z0-9]{16}\b|(?<![\w-])eyJ[\w-]{10,2000}\.eyJ[\w.-]*|hooks\.slack\.com/services/\w[\w/]*",
    r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[^-]*(?:-----[^-]+)?",
    rf"(?<=://){_NOT_A_USER}[^\s/:\[]{{0,200}}:{_PASSWORD}|(?<=://)\w{{20,200}}(?=@)",
    # A proxy's address is often written with no scheme.
    rf"(?<![\w/:.@${{\\-]){_NOT_A_USER}\w[\w.@\\-]{{0,100}}:(?!/){_PASSWORD}(?=@(?:[A-Za-z]|\d+\.\d+\.\d+\.\d))",
)
# The start of a value that is written out, and not taken from a variable, a file or another command.
_LITERAL = r"""\\?["']?(?![-$%<`/~\\"'{(])[^\s"';&|]"""
_COMMAND = r"[^\n|;&]{0,200}"
_FROM_STDIN = r"--(?:password-stdin|with-token)"
_GIVEN_TO_A_COMMAND = re.compile(
    rf"(?:--(?:[a-z]+-)?(?:password|passphrase|requirepass|token|api-key|client-secret)[= ]|-(?:store|key)pass "
    rf"|\b(?:login|sshpass)\b{_COMMAND} (?-i:-p) ?|\b(?:mysql|mariadb)[\w-]{{0,10}} (?:{_COMMAND} )?(?-i:-p)"
    rf"|\bcurl\b{_COMMAND} (?:-u|--user|--proxy-user)[= ]?[^\s:]{{1,100}}:|\blogin\s+\S{{1,100}}\s+password "
    rf"|\bAuthorization: ?(?:Bearer|Basic|token) |(?:(?:PRIVATE|JOB|DEPLOY|Vault)-Token|-Api-Key|-Art-Api): ?"
    rf"|\b(?:aws_secret_access_key|_authToken) |{_FROM_STDIN}{_COMMAND}<<< ?"
    rf"|\b(?:echo|printf) (?:-n |[\"']?%s[\\n\"']* )?(?=[^\n|;&$`]{{1,200}}\|\s*{_COMMAND}{_FROM_STDIN})"
    rf"|\"(?:auth|password|private_key)\\?\"\s*:\s*(?=\\?\")){_LITERAL}",
    re.IGNORECASE,
)
# These two find a name and its value: the first in `NAME=value`, and the second in `name: value` or `name = value`.
_ASSIGNMENT = re.compile(rf"(?<![\w${{])([A-Za-z_]\w{{0,80}})=(?={_LITERAL})\\?[\"']?(?=([^\s\"'\\;&|]{{1,200}}))")
_LABELLED = re.compile(
    rf"(?<![\w${{-])([A-Za-z_][\w-]{{0,80}})[\"']?(?: ?:| =) {{0,9}}(?={_LITERAL})[\"']?(?=([^\s\"',;]{{1,200}}))"
)

# A name's last word says what it holds: VAULT_TOKEN is a secret, and VAULT_TOKEN_TTL is not.
_ENDING = r"(?:_B(?:ASE)?64|_?\d+)?$"
_SECRET_NAME = re.compile(
    r"(?:PASS_?(?:WORD|WD|PHRASE)|(?:^|_)(?:PASS|PAT|CREDS|CREDENTIALS)|_PWD?|TOKEN|(?<!PULL_)(?<!TLS_)SECRET"
    rf"|(?:API|SECRET|ACCESS|ACCOUNT|PRIVATE|LICENSE)_?KEY|SECRET_KEY_BASE|(?:^|_)AUTHORIZATION){_ENDING}"
)
_DOUBTFUL_NAME = re.compile(
    r"(?:^|_)(?:PASSW(?:OR)?D|PASS|PWD?|TOKENS?|SECRETS?(?!_DETECTION)|CREDS?|CREDENTIALS?|API_?KEY|WEBHOOK)(?:_|$)"
    rf"|(?:KEY|AUTH|LOGIN|(?<!BY)(?<!ASK)PASS(?:CODE)?|_PIN|DSN|SALT|COOKIE|CONNECTION_?STRING){_ENDING}"
)
# A name that ends like this is about a secret or a key without holding one, as are TOKEN_FILE and CACHE_KEY.
_NAMES_A_SETTING = re.compile(
    r"_(?:METHOD|TYPE|MODE|ROLE|TTL|TIMEOUT|FILE|PATHS?|DIR|NAME|HELPER|PROVIDER|BACKEND|(?<!HOOK_)URL)$"
    r"|(?:CACHE|FALLBACK|PROJECT|CONFIG|PUBLIC|PARTITION|SORT|ISSUE)_?KEY(?:_\d+)?$|PULL_SECRETS?$"
)
# A value that is a switch, a small number, another variable or a file's name gives nothing away.
_HARMLESS_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off|none)|\d{0,3}|(?:\w+:)?(?:\$\w+|\$\{\w+\}|:)+"
    r"|(?:\$\w+|\$\{\w+\}|~|\.{0,2})/[\w./${}-]*|[\w./-]+\.(?:json|pem|key|txt|ya?ml)"
)
# A command that matches this handles a password. It is in doubt unless it takes that from a variable or a file.
_LOGIN_LINE = re.compile(
    r"(?<!/)passw|\b(?:vault|oc|npm) login\b|\b(?:Bearer|Basic|_auth|Cookie:) \S|\bredis-cli\b.{0,200} -a "
    r"|\bsudo (?-i:-S)|\becho [^>]{1,200}>.{0,100}(?:token|secret|netrc)",
    re.IGNORECASE,
)
_LIKE_A_PASSWORD = _any(
    r"(?<![\w/-])(?=[^\W_]{0,99}[A-Z])(?=[^\W_]{0,99}[a-z])(?=[^\W_]{0,99}\d)[^\W_]{8}",  # Winter2026
    r"\b[A-Z][a-z]{2,30}[-_.!@#%&*+]\d{2}(?!\.\d)|[A-Za-z]\w{2,30}[!#^*]+(?:\d|(?<=\d.)(?!\w))",  # Winter-26, winter26!
    r"\b[A-Z]\w{0,30}@[a-z]{1,30}\d[a-z]+(?![\w.-])",  # P@ssw0rd
    r"^(?=.{8})[a-z]{1,30}\d+[a-z]{4,30}\d*$",  # s3cretword
    r"https?://[^\s/@$:]{1,200}(?::(?!\d)[^\n/@$]{1,200})?@",  # a token as the user, or a password with a space
)
# A login has the form of an image with its tag, so only the variable's name tells them apart.
_LOGIN = re.compile(r"[\w.@-]+:(?!latest$)[A-Za-z][^\s/:]{4,}")
# A plain word, an address, and a reference to a variable may each turn up in an innocent setting too.
_COMMON = re.compile(r"[a-z_-]+|https?://[^@]*|.*(?:\$|\{\{).*")


class Known(set[str]):
    """The secrets that a file is known to hold, so that a second copy of one under a harmless name is caught too."""

    def learn(self, name: str, value: str) -> None:
        # A very long value is a file or a script, which no other setting repeats.
        if 8 <= len(value) <= 4096 and not _COMMON.fullmatch(value) and is_secret(name, value):
            self.add(value)

    def seen_in(self, text: str) -> bool:
        """Whether the text holds one of these secrets, or any other."""
        return any(value in text for value in self) or holds_secret(text)

    def may_be_one(self, name: str, value: str) -> bool:
        """Whether a variable holds one of these secrets, or may be another."""
        return self.seen_in(value) or may_be_secret(name, value)

    def redacted(self, text: str) -> str:
        for value in sorted(self, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return text


def redacted(text: str) -> str:
    """The text without any token or login, wherever a user pasted it."""
    return _CREDENTIAL.sub("[secret]", text)


def holds_secret(text: str) -> bool:
    """Whether free text has a token, a private key, or a password in an address, a command or an assignment."""
    text = text.replace("\\\n", " ")  # a command may go on in the next line
    return bool(_CREDENTIAL.search(text) or _GIVEN_TO_A_COMMAND.search(text)) or any(
        _is_named(_SECRET_NAME, name, value) for name, value in _ASSIGNMENT.findall(text)
    )


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, or a setting such as `runnerToken`, is a secret."""
    return _is_named(_SECRET_NAME, name, value) or holds_secret(value)


def may_hold_secret(text: str) -> bool:
    """As `holds_secret`, but also true of text that only looks as if it might."""
    return (
        holds_secret(text)
        or bool(_LIKE_A_PASSWORD.search(text))
        or _has_random_word(text)
        or any(_is_named(_DOUBTFUL_NAME, name, value) for name, value in _ASSIGNMENT.findall(text) if name.isupper())
        or any(_is_named(_DOUBTFUL_NAME, name, value) for name, value in _LABELLED.findall(text))
        or any(_LOGIN_LINE.search(line) and not re.search(r"[$<]|\bcat ", line) for line in _commands(text))
    )


def may_be_secret(name: str, value: str) -> bool:
    """As `is_secret`, but also true of a variable whose name or value only raises a doubt."""
    is_login = bool(_LOGIN.fullmatch(value)) and not re.search("IMAGE|IMG", name.upper())
    return is_secret(name, value) or _is_named(_DOUBTFUL_NAME, name, value) or is_login or may_hold_secret(value)


def _is_named(pattern: re.Pattern[str], name: str, value: str) -> bool:
    """Whether the name matches the pattern, and neither it nor the value shows that the match is innocent."""
    is_harmless = _HARMLESS_VALUE.fullmatch(value) and not (value.startswith("/") and _has_random_word(value))
    return bool(pattern.search(_words(name))) and not is_harmless and not _NAMES_A_SETTING.search(_words(name))


def _words(name: str) -> str:
    """`proxyPassword` and `x-api-key` as PROXY_PASSWORD and X_API_KEY."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]", "_", name).upper()


def _commands(script: str) -> list[str]:
    return re.split(r"\n|;|&&", script.replace("\\\n", " "))


def _has_random_word(text: str) -> bool:
    return any(map(_looks_random, re.findall(r"[\w+-]{16,}", re.sub(r"sha256:\w+", "", text))))


def _looks_random(word: str) -> bool:
    """Generated text keeps changing case, or between letters and digits. Names and versions seldom do."""
    changes = re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", word)
    return len(changes) >= len(word) / 4 and (not word.islower() or word.count("-") + word.count("_") in (0, 4))
