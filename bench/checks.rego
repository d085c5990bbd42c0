# Nine checks on a PyTorchJob, for OPA (given an AdmissionReview) and conftest (given the manifest). No schema check.
package main

manifest := input.request.object if input.kind == "AdmissionReview"

else := input

replica_specs := manifest.spec.pytorchReplicaSpecs

deny contains "1: invalid name" if not regex.match(`^[a-z]([a-z0-9-]*[a-z0-9])?$`, manifest.metadata.name)

deny contains "2: no team label" if not manifest.metadata.labels.team

deny contains concat(" ", ["3: unknown role", name]) if {
	some name in object.keys(replica_specs) - {"Master", "Worker"}
}

deny contains "4: the Master must be alone" if replica_specs.Master.replicas != 1

deny contains concat(" ", ["5: no pytorch container in", name]) if {
	some name, spec in replica_specs
	count([1 | spec.template.spec.containers[_].name == "pytorch"]) == 0
}

deny contains concat(" ", ["6: foreign image", image]) if {
	image := replica_specs[_].template.spec.containers[_].image
	not startswith(image, "registry.example.com/")
}

quantity(written) := written if is_number(written)

else := units.parse(written)

deny contains concat(" ", ["7: request above limit for", resource]) if {
	resources := replica_specs[_].template.spec.containers[_].resources
	quantity(resources.requests[resource]) > quantity(resources.limits[resource])
}

deny contains concat(" ", ["8: no volume", name]) if {
	pod := replica_specs[_].template.spec
	mounted := {mount.name | mount := pod.containers[_].volumeMounts[_]}
	some name in mounted - {volume.name | volume := pod.volumes[_]}
}

gpus := sum([share |
	spec := replica_specs[_]
	share := spec.replicas * quantity(spec.template.spec.containers[_].resources.limits["nvidia.com/gpu"])
])

deny contains "9: too many GPUs" if gpus > 64

answer := {
	"kind": "AdmissionReview",
	"apiVersion": "admission.k8s.io/v1",
	"response": {"allowed": deny == set(), "uid": input.request.uid, "status": {"message": concat(", ", deny)}},
}
