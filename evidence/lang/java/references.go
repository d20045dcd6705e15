package java

import "gateloop/evidence/lang"

var references = lang.References{}
