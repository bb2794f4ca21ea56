"""The keys of config.toml: those that `extraConfig` may set, and those that belong to a stack setting.

The runner ignores a key that it does not know, so a misspelt one would otherwise pass in silence.
"""

VERSION = "19.3"
KUBERNETES = "runners.kubernetes"
OTHER_EXECUTORS = ("docker", "machine", "ssh", "parallels", "virtualbox", "custom", "instance", "autoscaler")

_CONTAINERS = {"build": "", "helper": "helper_", "service": "service_"}
_AMOUNTS = {"cpu": "cpu", "memory": "memory", "ephemeral-storage": "ephemeral_storage"}

# For each container and amount, the start of its keys, as in `helper_cpu` for `helper_cpu_request`.
RESOURCE_STEMS = {
    (container, amount): prefix + word for container, prefix in _CONTAINERS.items() for amount, word in _AMOUNTS.items()
}
SECURITY_CONTEXTS = (
    "pod_security_context",
    *(f"{name}_container_security_context" for name in (*_CONTAINERS, "init_permissions")),
)


def typed(kind: type, words: str) -> dict[str, type]:
    """Gives each of the keys in `words` this type."""
    return dict.fromkeys(words.split(), kind)


def _all(words: str, way_out: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), way_out)


# The keys that `extraConfig` may set, by table, each with its type. `object` means that a key takes several types.
KNOWN: dict[str, dict[str, type]] = {
    "": {
        **typed(int, "check_interval shutdown_timeout"),
        **typed(str, "log_level log_format"),
        **typed(dict, "labels experimental"),
        **typed(object, "connection_max_age"),
    },
    "runners": {
        **typed(int, "output_limit request_concurrency unhealthy_requests_limit job_status_final_update_retry_limit"),
        **typed(str, "builds_dir cache_dir clone_url shell step_runner_image"),
        **typed(str, "pre_get_sources_script post_get_sources_script pre_build_script post_build_script"),
        **typed(bool, "strict_check_interval proxy_exec debug_trace_disabled safe_directory_checkout"),
        **typed(bool, "clean_git_config"),
        **typed(list, "environment"),
        **typed(dict, "kubernetes cache artifact custom_build_dir feature_flags referees monitoring labels"),
        **typed(dict, "experimental"),
        **typed(object, "unhealthy_interval prepare_timeout get_sources_timeout"),
    },
    "runners.cache": {
        **typed(str, "Type Path"),
        **typed(bool, "Shared"),
        **typed(int, "MaxUploadedArchiveSize"),
        **typed(dict, "s3 gcs azure"),
    },
    KUBERNETES: {
        **typed(int, "poll_interval poll_timeout resource_availability_check_max_attempts retry_limit"),
        **typed(int, "retry_backoff_max pod_termination_grace_period_seconds cleanup_grace_period_seconds"),
        **typed(str, "helper_image helper_image_flavor dns_policy logs_base_dir scripts_base_dir"),
        **typed(str, "pod_annotations_overwrite_allowed pod_labels_overwrite_allowed"),
        **typed(bool, "allow_privilege_escalation use_service_account_image_pull_secrets print_pod_warning_events"),
        **typed(list, "allowed_images allowed_services allowed_pull_policies allowed_users allowed_groups"),
        **typed(list, "image_pull_secrets cap_add cap_drop host_aliases services pod_spec"),
        **typed(dict, "pod_labels pod_annotations volumes dns_config container_lifecycle retry_limits"),
        **dict.fromkeys(SECURITY_CONTEXTS, dict),
        **typed(object, "pull_policy cleanup_resources_timeout"),
    },
}

_NO_OVERWRITE = "Remove it: a job may not choose its own place or identity. Add a runner for such jobs."

# The keys that only warmfleet may set, by table, each with what the user should do instead.
MANAGED: dict[str, dict[str, str]] = {
    "": {
        "concurrent": "Use each runner's concurrent; the manager's is their sum.",
        "listen_address": "Remove it: metrics are served on port 9252.",
        "runners": "Move these settings to that runner's extraConfig.",
        "sentry_dsn": "Remove it: it is a credential, and config.toml is not a secret.",
        **_all("session_server machine user", "Remove it: the manager does not support it."),
    },
    "runners": {
        "name": "The runner's key under runners is its name.",
        "url": "Use gitlabUrl.",
        "limit": "Use concurrent.",
        "tls-ca-file": "Use gitlabCa.",
        **_all("token id token_obtained_at token_expires_at", "Remove it: tokens are set in runnerTokens."),
        **_all("tls-cert-file tls-key-file", "Remove it: the manager has no client certificate."),
        **dict.fromkeys(("executor", *OTHER_EXECUTORS), "Remove it: every runner uses the Kubernetes executor."),
    },
    "runners.cache": {},
    KUBERNETES: {
        "image": "Use image.",
        "privileged": "Use privileged, or docker.",
        "node_selector": "Use nodeSelector, or pools.",
        "node_tolerations": "Use tolerations, or pools.",
        "affinity": "Use nodeAffinity, podAffinity or podAntiAffinity.",
        "runtime_class_name": "Use runtimeClassName.",
        "autoscaler": "Use warm.",
        "automount_service_account_token": "Use kubernetesToken.",
        "service_account": 'Use accountAnnotations, googleIdentity or kubernetesToken: jobs run as "job".',
        "pod_disruption_budget": "Remove it: one budget already covers every job, and a second would block drains.",
        "helper_image_autoset_arch_and_os": "Remove it: the helper image follows the jobs' architecture.",
        **_all("namespace namespace_per_job", "Remove it: each runner has a namespace of its own."),
        "priority_class_name": "Use priority, with which no job can evict another.",
        "scheduler_name": "Remove it: jobs must be in the same scheduler as the pause pods that they evict.",
        **_all("host context cert_file key_file ca_file bearer_token", "Use cluster: jobs run where the manager does."),
        **_all("namespace_overwrite_allowed service_account_overwrite_allowed", _NO_OVERWRITE),
        **_all("node_selector_overwrite_allowed node_tolerations_overwrite_allowed", _NO_OVERWRITE),
        "bearer_token_overwrite_allowed": _NO_OVERWRITE,
        **{
            f"{stem}_{kind}{suffix}": f"Use resources.{container}.{'ceiling' if suffix else kind + 's'}.{amount}."
            for (container, amount), stem in RESOURCE_STEMS.items()
            for kind in ("request", "limit")
            for suffix in ("", "_overwrite_max_allowed")
        },
        **{
            f"pod_{amount}_{kind}{suffix}": "Use resources: a slot is the sum of its containers."
            for amount in ("cpu", "memory")
            for kind in ("request", "limit")
            for suffix in ("", "_overwrite_max_allowed")
        },
    },
}

_VOLUMES = {
    "host_path": typed(str, "host_path mount_propagation") | typed(bool, "read_only"),
    "pvc": typed(str, "mount_propagation") | typed(bool, "read_only"),
    "config_map": typed(dict, "items") | typed(bool, "read_only"),
    "secret": typed(dict, "items") | typed(bool, "read_only"),
    "empty_dir": typed(str, "medium size_limit mount_propagation"),
    "csi": typed(str, "driver fs_type") | typed(dict, "volume_attributes") | typed(bool, "read_only"),
    "nfs": typed(str, "server path") | typed(bool, "read_only"),
}
# The volumes that name an object in the job's namespace, with the kind of that object.
VOLUME_KINDS = {"config_map": "ConfigMap", "pvc": "PersistentVolumeClaim", "secret": "Secret"}
_ANY_CONTEXT = {
    **typed(int, "run_as_user run_as_group"),
    **typed(bool, "run_as_non_root"),
    **typed(dict, "capabilities seccomp_profile app_armor_profile"),
    **typed(list, "capabilities.add capabilities.drop"),
    **typed(str, "capabilities.add[] capabilities.drop[] selinux_type proc_mount"),
    **typed(str, "seccomp_profile.type seccomp_profile.localhost_profile"),
    **typed(str, "app_armor_profile.type app_armor_profile.localhost_profile"),
}
_POD_CONTEXT = _ANY_CONTEXT | typed(int, "fs_group supplemental_groups[]") | typed(list, "supplemental_groups")
_CONTAINER_CONTEXT = _ANY_CONTEXT | typed(bool, "privileged read_only_root_filesystem allow_privilege_escalation")

# What lies inside the known keys. `[]` stands for an array's items, and `*` for any key of a map.
_INNER: dict[str, dict[str, type]] = {
    "runners": {
        **typed(str, "environment[]"),
        **typed(bool, "custom_build_dir.enabled feature_flags.*"),
    },
    "runners.cache.s3": {
        **typed(str, "ServerAddress BucketName BucketLocation AuthenticationType RoleARN UploadRoleARN"),
        **typed(str, "AccessKey SecretKey SessionToken ServerSideEncryption ServerSideEncryptionKeyID"),
        **typed(bool, "Insecure DualStack PathStyle Accelerate DisableAssumeRoleCredentialsCaching"),
        **typed(int, "AssumeRoleMaxConcurrency"),
    },
    "runners.cache.gcs": typed(str, "BucketName UniverseDomain AccessID PrivateKey CredentialsFile"),
    "runners.cache.azure": typed(str, "AccountName AccountKey ContainerName StorageDomain"),
    KUBERNETES: {
        **typed(str, "image_pull_secrets[] cap_add[] cap_drop[] pod_labels.* pod_annotations.*"),
        **typed(str, "allowed_images[] allowed_services[] allowed_pull_policies[] allowed_users[] allowed_groups[]"),
        **typed(dict, "host_aliases[] services[]"),
        **typed(int, "retry_limits.*"),
    },
    f"{KUBERNETES}.host_aliases[]": typed(str, "ip hostnames[]") | typed(list, "hostnames"),
    f"{KUBERNETES}.services[]": {
        **typed(str, "name alias command[] entrypoint[] environment[]"),
        **typed(list, "command entrypoint environment"),
    },
    f"{KUBERNETES}.dns_config": {
        **typed(list, "nameservers searches options"),
        **typed(dict, "options[]"),
        **typed(str, "nameservers[] searches[] options[].name options[].value"),
    },
    f"{KUBERNETES}.volumes": dict.fromkeys(_VOLUMES, list) | {f"{kind}[]": dict for kind in _VOLUMES},
    **{
        f"{KUBERNETES}.volumes.{kind}[]": typed(str, "name mount_path sub_path") | keys
        for kind, keys in _VOLUMES.items()
    },
    **{
        f"{KUBERNETES}.{context}": _POD_CONTEXT if context.startswith("pod_") else _CONTAINER_CONTEXT
        for context in SECURITY_CONTEXTS
    },
}
TYPES: dict[str, type] = {
    f"{table}.{key}".lstrip("."): kind
    for table, keys in (*KNOWN.items(), *_INNER.items())
    for key, kind in keys.items()
}
# Inner tables whose keys we know, so that a slip in one cannot hide a volume or a privilege.
CLOSED_TABLES = {
    table: [key for key in keys if key.isidentifier()]
    for table, keys in _INNER.items()
    if table.startswith(f"{KUBERNETES}.")
}
TYPE_NAMES = {int: "a whole number", str: "a string", bool: "true or false", list: "an array", dict: "a table"}

# For each kind of cache, the fields that may come from a secret, with the variable for each in GitLab's Helm chart.
CACHE_KEYS = {
    "s3": {
        "AccessKey": "CACHE_S3_ACCESS_KEY",
        "SecretKey": "CACHE_S3_SECRET_KEY",
        "SessionToken": "CACHE_S3_SESSION_TOKEN",
    },
    "azure": {"AccountKey": "CACHE_AZURE_ACCOUNT_KEY", "AccountName": "CACHE_AZURE_ACCOUNT_NAME"},
    "gcs": {
        "CredentialsFile": "GOOGLE_APPLICATION_CREDENTIALS",
        "AccessID": "CACHE_GCS_ACCESS_ID",
        "PrivateKey": "CACHE_GCS_PRIVATE_KEY",
    },
}
FROM_SECRETS = {f"runners.cache.{store}.{field}" for store, fields in CACHE_KEYS.items() for field in fields}
# Those of the fields that are secret themselves. They are in lower case, since the runner reads keys in any case.
CREDENTIALS = {path.lower() for path in FROM_SECRETS if not path.endswith("AccountName")}
# Each `Type` of cache, with the table that holds its settings.
CACHE_TABLES = {"gcs": "gcs", "gcsv2": "gcs", "s3": "s3", "s3v2": "s3", "azure": "azure"}


def type_of(path: str) -> type | None:
    """The type of the setting at a dotted path, which may end in any key of a map. None if it is not known."""
    return TYPES.get(path) or TYPES.get(f"{path.rpartition('.')[0]}.*")
