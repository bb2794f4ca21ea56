# Reviews every merge request, previews on demand, and deploys from the default branch.
# docs/review.md shows how to include it, and the one-time set-up.

# The stacks to preview and deploy. Override it in your own .gitlab-ci.yml.
.warmfleet-stacks:
  parallel:
    matrix:
      - STACK: [dev, prod]

.warmfleet-install-steps: &install
  - python3 -m venv .venv
  - .venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -r requirements-cli.txt

# The login needs no key: Google trades the job's ID token for short-lived access. A kubeconfig stack skips it.
.warmfleet-login-steps: &login
  - |
    if [ -n "${GCP_WORKLOAD_IDENTITY_PROVIDER:-}" ]; then
      login=$(mktemp -d)
      printf %s "$GCP_ID_TOKEN" > "$login/token"
      export GOOGLE_APPLICATION_CREDENTIALS="$login/credentials.json"
      gcloud iam workload-identity-pools create-cred-config "$GCP_WORKLOAD_IDENTITY_PROVIDER" \
        --service-account="${GCP_SERVICE_ACCOUNT:?is not set for this environment}" \
        --credential-source-file="$login/token" --output-file="$GOOGLE_APPLICATION_CREDENTIALS"
      gcloud auth login --quiet --cred-file="$GOOGLE_APPLICATION_CREDENTIALS"  # for gke-gcloud-auth-plugin
    fi

# `review FILE [OPTION...]` puts one stack's review in the log, the artifact and the note.
.warmfleet-review-steps: &review
  - |
    # A merged results pipeline is compared with the target's latest commit, and any other with the branch's start.
    base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    git cat-file -e "$base^{commit}"
    scratch=$(mktemp -d)
    # The earlier Pulumi.yaml may set keys for every stack.
    git show "$base:./Pulumi.yaml" > "$scratch/Pulumi.yaml" 2> /dev/null || true
    status=0
    : > warmfleet-review.md
    review() {
      git show "$base:./$1" > "$scratch/$1" 2> /dev/null || true  # empty for a new stack
      code=0
      .venv/bin/python -m warmfleet review "$scratch/$1" "$@" --note > "$scratch/review" || code=$?
      echo | cat "$scratch/review" - | tee -a warmfleet-review.md
      # Status 3 means only that the note could not be written, so it must not hide another stack's refusal.
      if [ "$code" != 0 ] && { [ "$status" = 0 ] || [ "$status" = 3 ]; }; then status=$code; fi
    }

.warmfleet-reviewer:
  stage: test
  variables:
    GIT_DEPTH: "0"
  # These jobs edit the same note, so they take turns.
  resource_group: warmfleet-note-$CI_MERGE_REQUEST_IID
  interruptible: true
  artifacts:
    when: always
    paths: [warmfleet-review.md]

.warmfleet-pulumi:
  extends: .warmfleet-stacks
  image:
    name: ghcr.io/pulumi/pulumi:3.277.0 # with Python, gcloud and gke-gcloud-auth-plugin
    entrypoint: [""]
  id_tokens:
    GCP_ID_TOKEN:
      aud: https://iam.googleapis.com/$GCP_WORKLOAD_IDENTITY_PROVIDER
  before_script:
    - *install
    - *login

# This job needs no cloud login and none of the stack's secrets.
warmfleet-review:
  extends: .warmfleet-reviewer
  image: docker.io/library/python:3.13.7-bookworm
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  allow_failure:
    exit_codes: [3]
  before_script:
    - *install
  script:
    - *review
    # The stacks of both commits, so that one which is deleted is reviewed too.
    - files=$( (ls; git ls-tree --name-only "$base") | grep '^Pulumi\..*\.yaml$' | sort -u)
    - for file in $files; do review "$file"; done
    - exit "$status"

# This job runs the branch's code with the stack's secrets, so someone who may use the protected environment starts it.
warmfleet-preview:
  extends: [.warmfleet-reviewer, .warmfleet-pulumi]
  needs: [warmfleet-review]
  environment:
    name: preview-$STACK
    action: prepare
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    - *review
    - pulumi preview --stack "$STACK" --non-interactive --refresh --json > "$scratch/preview.json" || status=1
    - review "Pulumi.$STACK.yaml" --preview "$scratch/preview.json"
    - exit "$status"

warmfleet-deploy:
  extends: .warmfleet-pulumi
  stage: deploy
  environment:
    name: $STACK
  resource_group: warmfleet-deploy
  interruptible: false
  timeout: 3h # GKE may take two hours over a pool, and the ID token lasts as long as the job may
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # Without --refresh, Pulumi compares with its own record, and a manager that was scaled to 0 stays there.
    - pulumi up --stack "$STACK" --non-interactive --refresh --yes --diff
