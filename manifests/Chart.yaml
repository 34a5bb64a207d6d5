apiVersion: v2
name: musterctl
description: Runs musterctl's guard beside Karmada's controllers, or musterctl's core in their place
type: application
version: 0.1.0
appVersion: 0.1.0
