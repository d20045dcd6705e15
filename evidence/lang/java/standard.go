package java

import (
	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

func isStandard(pkg string) bool {
	return text.HasAnyPrefix(pkg+".", "java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml.", "org.ietf.", "android.", "dalvik.", "kotlin.")
}

// builtins are the classes of java.lang that a project is likely to shadow.
const builtins lang.WordSet = `
AutoCloseable Boolean Byte Character Class Comparable Deprecated Double Enum Error Exception Float Integer Iterable Long
Math Module Number Object Override Package Process Record Runnable Runtime RuntimeException Short String StringBuilder
System Thread Throwable Void`
