@id("extra-tools")
permit (
  principal,
  action in [Action::"echo", Action::"credit", Action::"customer", Action::"page", Action::"sign", Action::"wipe", Action::"llm"],
  resource
);
