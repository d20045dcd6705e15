package java

import "gateloop/evidence/lang"

var files = lang.Files{}
