// The budget, and not a policy, is what bounds these calls.
@id("use-the-model")
permit (principal, action == Action::"llm", resource);
