apiVersion: v2
name: klamm
description: A cluster of Klamm, a broker that speaks Kafka's protocol, with its schema registry
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
