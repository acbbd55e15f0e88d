@id("extra-tools")
permit (
  principal,
  action in [Action::"echo", Action::"mail", Action::"customer", Action::"page", Action::"sign", Action::"wipe", Action::"llm"],
  resource
);
