{{- /* The objects come from guard.yaml or core.yaml, which also work without Helm. */ -}}
{{- $values := .Values }}
{{- $part := required "set part to access or workload" $values.part }}
{{- range splitList "\n---\n" (.Files.Get (printf "%s.yaml" $values.component)) }}
{{- $object := fromYaml . }}
{{- if eq (get $object.metadata.labels "musterctl.karmada.io/part") $part }}
{{- if and (eq $object.kind "ClusterRole") (hasSuffix "-templates" $object.metadata.name) }}
{{- $_ := set $object "rules" (concat $object.rules $values.templateRules) }}
{{- end }}
{{- if eq $object.kind "Deployment" }}
{{- $pod := $object.spec.template.spec }}
{{- $container := first $pod.containers }}
{{- $secret := (first $pod.volumes).secret }}
{{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
{{- $_ = set $object.spec "replicas" $values.replicas }}
{{- $_ = set $container "image" (required "set image to one with musterctl on its PATH" $values.image) }}
{{- $_ = set $container "command" (concat $container.command $values.args) }}
{{- $_ = set $container "resources" ($values.resources | default $container.resources) }}
{{- $_ = set $secret "secretName" ($values.kubeconfigSecret | default $secret.secretName) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
