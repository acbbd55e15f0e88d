// Every name here is promised for good.
export type { Answer, Question } from "./approval.js";
export type { CallOptions } from "./call.js";
export type { RemitOptions } from "./connection.js";
export type { Mismatch, ToolDefinition } from "./definitions.js";
export { ApprovalRequired, BadReceipt, Denied, Duplicate, Refused, Unavailable, Withheld } from "./errors.js";
export { ExactNumber } from "./number.js";
export { currentPermit, type Permit } from "./permit.js";
export { type Receipt, ReceiptVerifier } from "./receipt.js";
export { Remit } from "./remit.js";
export type { Reservation } from "./reservation.js";
export type { Run } from "./run.js";
