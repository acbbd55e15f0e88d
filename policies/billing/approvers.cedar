// Operators answer approval requests. Remit itself keeps them from approving a call made for them.
@id("operators-approve")
permit (principal in Team::"operators", action == Action::"remit:approve", resource);
