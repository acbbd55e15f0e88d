apiVersion: v2
name: remit
description: Remit, a policy decision point for the tool calls of AI agents, and its MCP gateway
type: application
version: 0.1.0
# The pause before a pod stops uses the sleep action, since the image has no sleep program.
kubeVersion: ">=1.30.0-0"
