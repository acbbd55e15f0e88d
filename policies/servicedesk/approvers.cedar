// Remit itself keeps an operator from approving a call that is made for them.

@id("analysts-approve")
permit (principal in Team::"analysts", action == Action::"remit:approve", resource);

@id("change-managers-own-changes")
permit (
  principal in Team::"change-managers",
  action == Action::"remit:approve_as_owner",
  resource == Tool::"create_change_request"
);
