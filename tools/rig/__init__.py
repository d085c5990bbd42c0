"""A real Kubernetes control plane with jobgate in front of it. See README.md."""
