"""Calls from the user's machine: to a deployed fleet, with their kubeconfig, and to GitLab."""
