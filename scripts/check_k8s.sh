#!/bin/sh
# Validates both overlays against a real API server on loopback. It needs etcd, kube-apiserver and kubectl on PATH
# (conda-forge: etcd, kubernetes-server, kubernetes-client), and a folder with KubeRay's CRDs.
#   scripts/check_k8s.sh CRD_FOLDER
set -eu
crds=$1
work=$(mktemp -d)
openssl genrsa -out "$work/key" 2048 2> /dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" > "$work/tokens"

etcd --data-dir "$work/etcd" --listen-client-urls http://127.0.0.1:23790 \
    --advertise-client-urls http://127.0.0.1:23790 --listen-peer-urls http://127.0.0.1:23800 > "$work/log" 2>&1 &
etcd=$!
kube-apiserver --etcd-servers http://127.0.0.1:23790 --bind-address 127.0.0.1 --secure-port 16443 \
    --advertise-address 192.0.2.1 --endpoint-reconciler-type none --cert-dir "$work" --token-auth-file "$work/tokens" \
    --service-account-issuer test --service-account-key-file "$work/key" \
    --service-account-signing-key-file "$work/key" --disable-admission-plugins ServiceAccount >> "$work/log" 2>&1 &
server=$!
trap 'kill -9 $server $etcd; rm -rf "$work"' EXIT

k() { kubectl --server https://127.0.0.1:16443 --insecure-skip-tls-verify --token "$token" --cache-dir "$work" "$@"; }
for _ in $(seq 90); do k get --raw /readyz > /dev/null 2>&1 && break || sleep 1; done
k create -f "$crds"
until k get rayjobs,rayclusters > /dev/null 2>&1; do sleep 1; done
for overlay in cpu gpu; do
    k create namespace $overlay
    k label namespace $overlay pod-security.kubernetes.io/enforce=restricted
    k apply -n $overlay --validate=strict -k "$(dirname "$0")/../k8s/$overlay"
    # No operator runs here, so make its pods by hand: the server checks those far more than a template.
    for group in headGroupSpec 'workerGroupSpecs[0]'; do
        spec=$(k get -n $overlay raycluster shiftlab -o "jsonpath={.spec.$group.template.spec}")
        echo "{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"generateName\": \"ray-\"}, \"spec\": $spec}" |
            k create -n $overlay -f - -o 'jsonpath={.spec.containers[0].image} {.spec.containers[0].resources.limits}{"\n"}'
    done
done
