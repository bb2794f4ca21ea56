"""The labels that Kubernetes and GKE put on a node. The labels that warmfleet adds are in `names`."""

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"

NODE_POOL = "cloud.google.com/gke-nodepool"  # the pool's generated name
SPOT = "cloud.google.com/gke-spot"  # "true" on a spot node, and absent from any other
PREEMPTIBLE = "cloud.google.com/gke-preemptible"
PROVISIONING = "cloud.google.com/gke-provisioning"
FAMILY = "cloud.google.com/machine-family"
ACCELERATOR = "cloud.google.com/gke-accelerator"
COMPUTE_CLASS = "cloud.google.com/compute-class"

# Each label that older nodes had, with the label that a new node has in its place.
SUCCESSORS = {
    PREEMPTIBLE: SPOT,
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
}
