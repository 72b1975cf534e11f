"""Announcements going out."""
