//! Campaigns, triage and the findings store.
