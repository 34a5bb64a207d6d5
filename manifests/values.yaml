# guard, or core.
component: guard

# Install the chart once for each part. `access` goes to the Karmada API server, and has the
# ServiceAccount and its roles. `workload` goes to the cluster that hosts Karmada, and has the
# Deployment.
part: ""

# For `access`: more rules for the role that covers the kinds which your policies select, such as
#   [{apiGroups: [flink.apache.org], resources: [flinkdeployments], verbs: [get, list, watch]}]
templateRules: []

# The rest is for `workload`. No image is published: name your own, with musterctl on its PATH.
image: ""
replicas: 2
# More flags for musterctl.
args: []
# The Secret whose key `kubeconfig` reaches the Karmada API server. The default is
# musterctl-COMPONENT-kubeconfig.
kubeconfigSecret: ""
# Replaces the container's resources, unless it is empty.
resources: {}
