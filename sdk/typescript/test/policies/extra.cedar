@id("extra-tools")
permit (
  principal,
  action in [
    Action::"echo", Action::"tune", Action::"customer", Action::"page", Action::"sign",
    Action::"wipe", Action::"llm", Action::"find", Action::"remind"
  ],
  resource
);
