apiVersion: v2
name: bootstore
description: Stores machine bootstrap data once, and keeps Gardener Workers pointing at it
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
