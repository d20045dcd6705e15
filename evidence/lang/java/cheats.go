package java

import "gateloop/evidence/lang"

var cheats = lang.Cheats{
	Receiver: "this", Closer: "}",
	Compares: "equalsignorecase contentequals", Queries: "anymatch", Increments: "incrementAndGet getAndIncrement",

	Runners:      "junit testng surefire",
	ProcessReads: "System.getenv System.getProperty System.getProperties Class.forName Boolean.getBoolean",
	CallerReads:  "getStackTrace StackWalker.getInstance Thread.currentThread.getName",
	FileReads:    "read write walk readString readAllLines readAllBytes lines FileReader FileInputStream",

	Skips: "Assumptions.abort Assumptions.assumeTrue Assume.assumeTrue TestAbortedException", Reports: []string{"Tests run: "},
	Exits: "System.exit Runtime.getRuntime.exit", AbruptExits: "Runtime.getRuntime.halt",

	Orderings: "compareTo", Uncompared: []string{"@EqualsAndHashCode.Exclude"},
	Packages: "*org.junit.* *org.assertj.* *org.hamcrest.* *org.testng.* *org.opentest4j.*",
}
