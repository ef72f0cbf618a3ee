// Package ledger is an append-only log that an outsider can verify, and the
// transaction that commits an application's state together with its entries.
//
// [Ledger.Append] records events. [Ledger.Update] changes key-value state and
// records why in one commit, so no change lacks its entry. Both return once the
// commit is durable, and concurrent callers share one commit.
//
// # Format
//
// An entry is one line of JSON, stored, hashed and exported as the same bytes:
//
//	{"seq":2,"time":"2027-01-02T07:00:00.123456Z","actor":"human:sam@example.com","action":"door.opened","target":"door:7","data":{},"prev":"<64 hex digits>"}
//
// Its hash is SHA-256 of the byte 0x00 and the line. That is both the next
// entry's prev and leaf seq-1 of an RFC 6962 Merkle tree. Entry 1 names the
// ledger's origin and public key. An anchor is a C2SP checkpoint: the tree's
// size and root, signed with that key.
//
// # Trust
//
// The chain shows accidents and careless edits. Whoever can write the ledger's
// whole folder can also redo its hashes and sign the result. That shows only
// against something kept elsewhere: an auditor's copy of the key and an anchor
// ([VerifyOptions]), or a [Witness]. docs/ledger.md has the full format and trust model.
package ledger
