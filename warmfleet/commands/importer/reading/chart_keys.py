"""The values of the gitlab-runner chart, and what becomes of each."""

from pydantic.alias_generators import to_snake

DEFAULT_CONCURRENT = 10
DEFAULT_CONFIG = '[[runners]]\nkubernetes.image = "alpine"'

# The global settings of config.toml, which the chart spells in its own way.
GLOBAL = ("concurrent", "checkInterval", "logLevel", "logFormat", "shutdown_timeout", "connectionMaxAge")
MANAGER = ("nodeSelector", "tolerations", "affinity", "resources", "terminationGracePeriodSeconds", "image")
# These values help the manager to reach GitLab and the cache.
SURROUNDINGS = ("hostAliases", "dnsConfig")

_OF_THE_POD = """image namespace privileged pollTimeout imagePullSecrets nodeSelector nodeTolerations podLabels
podAnnotations pod_security_context"""
# The keys under `runners`, each with its place in a runner's table. Chart 0.53 dropped all but those of STILL_READ.
OLDER = {
    **{key: to_snake(key) for key in ("name", "executor", "cloneUrl", "outputLimit", "requestConcurrency")},
    **{key: f"kubernetes.{to_snake(key)}" for key in _OF_THE_POD.split()},
    "env": "environment",
    "imagePullPolicy": "kubernetes.pull_policy",
    "serviceAccountName": "kubernetes.service_account",
    "helpers.image": "kubernetes.helper_image",
    **{
        f"{group}.{amount}{kind}{most}": f"kubernetes.{prefix}{amount}_{word}{suffix}"
        for group, prefix in (("builds", ""), ("services", "service_"), ("helpers", "helper_"))
        for amount in ("cpu", "memory")
        for kind, word in (("Requests", "request"), ("Limit", "limit"))
        for most, suffix in (("", ""), ("OverwriteMaxAllowed", "_overwrite_max_allowed"))
    },
    **{f"cache.cache{key}": f"cache.{key}" for key in ("Type", "Path", "Shared")},
    **{f"cache.s3{key}": f"cache.s3.{key}" for key in ("ServerAddress", "BucketName", "BucketLocation")},
    "cache.s3CacheInsecure": "cache.s3.Insecure",
    "cache.gcsBucketName": "cache.gcs.BucketName",
}
STILL_READ = ("runners.name", "runners.executor")

SET_CA = "Run: pulumi config set warmfleet:gitlabCa < ca.pem"
TO_DO = {
    "certsSecretName": ("names a Secret with GitLab's CA.", SET_CA),
    "imagePullSecrets": ("let the manager pull its image.", "Put that registry's login in registryLogins."),
    "runners.configPath": ("names a file that was not read.", "Import that file instead."),
}
_REASONS = {
    "runnerToken runnerRegistrationToken runners.secret": "no token is copied; see the token command above.",
    "sentryDsn": "is a credential, and config.toml is not a secret.",
    "runners.cache.secretName": "names the Secret with the cache's key. A stack keeps that in managerSecrets.",
    "runners.tags runners.locked runners.runUntagged": "is set in GitLab, on the runner's page.",
    "runners.protected runners.maximumTimeout": "is set in GitLab, on the runner's page.",
    "namespace runners.jobNamespace": "the manager and each runner get a namespace of their own.",
    "rbac serviceAccount": "warmfleet makes the manager's account, with rights in the jobs' namespaces only.",
    "sessionServer": "the manager has no session server, so jobs have no web terminal.",
    "hpa": "there is one manager; set `concurrent` to the most jobs that all of them ran.",
    "metrics service": "the manager always serves metrics, on port 9252.",
    "unregisterRunners": "the manager never registers or unregisters.",
    "imagePullPolicy useTini probeTimeoutSeconds livenessProbe readinessProbe revisionHistoryLimit strategy"
    " securityContext podSecurityContext schedulerName priorityClassName runtimeClassName hostname dnsPolicy"
    " topologySpreadConstraints podAnnotations podLabels deploymentAnnotations deploymentLabels deploymentLifecycle"
    " automountServiceAccountToken secrets configMaps volumes volumeMounts extraEnvFromRefs extraContainers"
    " extraObjects preEntrypointScript nameOverride fullnameOverride install enabled"
    " global": "shapes the chart's own Deployment, which warmfleet's manager replaces.",
}
UNUSED = {key: reason for keys, reason in _REASONS.items() for key in keys.split()}
ALL = (
    *(*GLOBAL, *MANAGER, *SURROUNDINGS, *TO_DO, *UNUSED, *(f"runners.{key}" for key in OLDER)),
    *("gitlabUrl", "replicas", "envVars", "extraEnv", "runners", "runners.config"),
)
