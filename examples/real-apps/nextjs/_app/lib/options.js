export const PROJECTS = ["Website", "Mobile app", "Billing", "Support"];
export const PRIORITIES = ["Low", "Normal", "High"];
export const LABELS = ["Bug", "Design", "Docs", "Backend"];
