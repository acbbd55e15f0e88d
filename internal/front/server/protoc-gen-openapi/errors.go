package main

// failure is an HTTP status with which any RPC may answer.
type failure struct{ status, name, description string }

var failures = []failure{
	{"400", "BadRequest", "invalid_argument: a field is missing, malformed or unknown. failed_precondition: the state does not allow it."},
	{"401", "Unauthenticated", "There is no token, or it is wrong, expired or revoked."},
	{"403", "PermissionDenied", "The credential lacks the role or the tenant."},
	{"404", "NotFound", "An ID names nothing that the credential can see."},
	{"409", "Conflict", "already_exists: a requestId was used for another request. aborted: an expected revision or digest is stale."},
	{"429", "ResourceExhausted", "The request is too large. Or, with the reason OVERLOADED, it was shed and can be repeated."},
	{"500", "Internal", "A fault in Remit. The request may have been applied."},
	{"503", "Unavailable", "The store, a source or the identity provider cannot answer. The request may have been applied."},
}

func errorResponses() object {
	responses := object{}
	for _, failure := range failures {
		responses[failure.name] = object{"description": failure.description, "content": asJSON(reference("Error"))}
	}
	return responses
}

// errorSchemas describe the body of an error in the Connect protocol, with the two details that Remit gives.
func errorSchemas() object {
	return object{
		"Error": record("There is no answer.", object{
			"code":    text("gRPC's code in lower case, such as invalid_argument."),
			"message": text("What is wrong, for a programmer. Keep it from the agent."),
			"details": list("ErrorDetail"),
		}),
		"ErrorDetail": record("More about an error.", object{
			"type":  text("google.rpc.ErrorInfo, or google.rpc.BadRequest if one field is to blame."),
			"value": text("That message in protobuf's binary form, as base64 with no padding."),
			"debug": record("That message as JSON.", object{
				"reason":          text("In an ErrorInfo: a stable word for the cause, such as MISSING_ROLE."),
				"domain":          text("In an ErrorInfo: remit."),
				"fieldViolations": list("FieldViolation"),
			}),
		}),
		"FieldViolation": record("The field that is to blame.", object{
			"field":       text("Its path, such as call.grant_id."),
			"description": text("What is wrong with it."),
		}),
	}
}

func record(description string, properties object) object {
	return object{"type": "object", "description": description, "properties": properties}
}

func text(description string) object { return object{"type": "string", "description": description} }

func list(name string) object { return object{"type": "array", "items": reference(name)} }
