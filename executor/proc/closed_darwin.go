package proc

// CanClose reports whether a [Policy.Closed] is enforced here. Seatbelt can refuse a connection, but does not tell that it did.
func CanClose() bool { return false }
