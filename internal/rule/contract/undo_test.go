package contract

import "testing"

func TestAnUndoIsALinkOnlyIfItsReferenceStaysInItsPlace(t *testing.T) {
	const undo = "https://desk.example/comments/{effect_ref}/undo"
	for _, test := range []struct {
		undo, ref, want string
		isLink          bool
	}{
		{undo, "c 1/2", "https://desk.example/comments/c%201%2F2/undo", true},
		{undo, "a..b", "https://desk.example/comments/a..b/undo", true},
		{undo, "", undo, false},
		{undo, ".", undo, false},
		{undo, "..", undo, false},
		{undo, "../x", "https://desk.example/comments/..%2Fx/undo", false},
		{"https://desk.example/.{effect_ref}", "", "https://desk.example/.{effect_ref}", false},
		{"https://desk.example/comments", "", "https://desk.example/comments", true},
		{"Delete {effect_ref}.", "..", "Delete ...", false},
	} {
		got := FillUndo(test.undo, test.ref)
		if got != test.want || IsUndoLink(got) != test.isLink {
			t.Errorf("%s with %q gives %s, a link: %t", test.undo, test.ref, got, IsUndoLink(got))
		}
	}
}
