"""The incident log itself: rules, store, tools, routes and commands."""
