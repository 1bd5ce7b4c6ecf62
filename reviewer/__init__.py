"""The site: settings, the agent API and the panel."""
