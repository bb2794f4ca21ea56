"""What a review may show. Anything that is not listed here is only named, so nothing rests on spotting a secret."""

import re
from collections.abc import Collection
from dataclasses import replace

from warmfleet.config import toml_keys
from warmfleet.config.placement import PLACEMENT_KEYS
from warmfleet.errors import Problem

_PLACEMENT = "|".join(PLACEMENT_KEYS)
# Settings whose values have a checked form, such as a name, a size or a time. Each stands for all that is under it.
_SETTINGS = re.compile(
    r"(?:gcp:(?:project|region|zone)|gitlabUrl|deletionProtection|fleetId|cluster|pools|alerts|images|acceptWarnings"
    rf"|manager\.(?:pool|version|resources|drainTimeout|metricsNamespace|hostAliases|secretsFrom|{_PLACEMENT})"
    rf"|(?:runners\.[\w-]+|runnerDefaults)\.(?:pools|computeClass|{_PLACEMENT}|podAffinity|podAntiAffinity"
    r"|external|runtimeClassName|concurrent|priority|buildkit|tokenFrom|cacheOf"
    r"|image|resources|gpus|warm|docker|privileged|allowSharedPools|nonRoot|kubernetesToken|googleIdentity"
    r"|registries|cacheDays|acceptWarnings|retired))(?:[.\[]|$)"
)
# The keys of config.toml whose text is shown. Its numbers and switches are all shown.
_TOML = re.compile(
    r"log_level|log_format|runners\.(?:shell|builds_dir|cache_dir|cache\.(?:Type|\w+\.Bucket(?:Name|Location)))"
    r"|runners\.kubernetes\.(?:helper_image(?:_flavor)?|pull_policy|dns_policy|cap_add|cap_drop|image_pull_secrets"
    r"|allowed_(?:images|services|pull_policies|users|groups)|services\[\]\.(?:name|alias)"
    r"|\w+_security_context\.(?:capabilities\.(?:add|drop)|(?:seccomp|app_armor)_profile\.type)"
    r"|volumes\.\w+\[\]\.(?:name|mount_path|sub_path|host_path|medium|size_limit))"
)

# A plain word is prose, a setting's name or a figure. One that mixes letters and digits, or has `=`, `:` or `@` in
# it, is not plain: it could be a secret.
_PART = r"(?:[a-z]++(?:[A-Z][a-z]++){0,6}|(?:[A-Z][a-z]++){1,6}|[A-Z]++|[A-Za-z\d]{1,3})"
_PLAIN_WORD = re.compile(rf"(?:warmfleet:|gcp:)?[-./*]*+(?:{_PART}(?:[-_./,*\[\]']++|$))*+|\d{{1,5}}[A-Za-z]{{0,3}}")
_WORD = re.compile(r"""([("'`\[{]*+)(\S*[^\s)"'`\]}:;,.?])""")


def may_show(path: str) -> bool:
    """Whether the value of the setting at this path may be shown, once the stack file has been found well-formed."""
    owner, in_toml, key = path.partition(".extraConfig.")
    if not in_toml:
        return bool(_SETTINGS.match(path))
    key = re.sub(r"\[\d+\]", "[]", key if owner == "manager" else f"runners.{key}")
    return toml_keys.type_of(key) in (int, bool) or bool(_TOML.fullmatch(key))


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{4,}", text))


def message(text: str, known: Collection[str] = (), hidden: Collection[str] = ()) -> str:
    """A message that may quote anything, with `…` for each word that is neither plain nor `known` to be harmless.

    `hidden` has the `words` of the values that may not be shown, for a password that is a plain word.
    """

    def shown(match: re.Match[str]) -> str:
        opening, word = match.groups()
        is_plain = _PLAIN_WORD.fullmatch(word) and not any(each in hidden for each in words(word))
        return match[0] if is_plain or word in known else f"{opening}…"

    return _WORD.sub(shown, text)


def error(problem: Problem) -> Problem:
    """One of our own errors, made safe to show. Our errors put in quotes any value that failed its check."""
    cause = re.sub(r'(?s)".*"', lambda quoted: message(quoted[0]), problem.cause)
    return replace(problem, path=setting(problem.path), cause=cause)


def setting(path: str) -> str:
    """A setting's path, made safe to show. If `key: value` is typed without its space, the value is in the key."""
    return re.sub(r"(?s)(\.[\w-]+[:=])(?!\d{1,5}(?:$|[./])).+", r"\1…", path)
