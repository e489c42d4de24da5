# The checks that need no cluster, for conftest.
package main

deny contains "a required node affinity term is empty" if {
	some term in input.spec[_].affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms
	count(object.get(term, "matchExpressions", [])) == 0
}

deny contains "a storage size lacks its unit" if {
	regex.match(`^[0-9]+m?$`, sprintf("%v", [input.spec[_].requests.storage]))
}
