package store

import (
	"reflect"

	"go.etcd.io/bbolt"
)

// bbolt notes which commit took each page from its free list, and drops the note only when the page is freed again. Most
// pages never are, so the notes would take memory in proportion to the file.
//
// A note serves only to reuse a page early while a long read is open. A page without one is reused after that read, like
// every page that was there when the file was opened. So forgetting the notes is safe, but bbolt has no call for it.

// forgetAllocationsEvery is a number of commits. A page that is written often gets a new note at once.
const forgetAllocationsEvery = 256

// forgetAllocations needs the write transaction, whose lock guards the notes.
func forgetAllocations(tx *bbolt.Tx) {
	if notes := allocationNotes(tx.DB()); notes.Kind() == reflect.Map {
		notes.Clear()
	}
}

// allocationNotes returns bbolt's map. It returns the zero Value under a version of bbolt that has none there, which a
// program that embeds Remit may choose.
func allocationNotes(db *bbolt.DB) reflect.Value {
	value := reflect.ValueOf(db)
	for _, field := range [...]string{"freelist", "allocs"} {
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if value.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		value = value.FieldByName(field)
	}
	if !value.CanAddr() {
		return reflect.Value{}
	}
	return reflect.NewAt(value.Type(), value.Addr().UnsafePointer()).Elem()
}
