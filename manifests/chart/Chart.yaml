apiVersion: v2
name: plimsoll
description: An admission webhook that forecasts whether a database's pods will get nodes and volumes
type: application
version: 0.1.0
appVersion: 0.1.0
# Match conditions are on by default from 1.28.
kubeVersion: ">=1.28.0-0"
