//! The certificate authorities that the user trusts, for programs in a root that has none.

use std::path::PathBuf;

use crate::sandbox::{MOUNT_ROOT, Mount, Sandbox};

/// Where Debian, Fedora and SUSE keep them.
const BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];
/// The first is OpenSSL's, and the default of the others.
const VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE"];

impl Sandbox {
    /// `chosen` outranks the user's variables and the host's bundle.
    pub fn trust_host_certificates(&mut self, chosen: Option<PathBuf>) {
        let named = |name| std::env::var_os(name).map(PathBuf::from);
        for name in VARIABLES {
            let candidates = [chosen.clone(), named(name), named(VARIABLES[0])].into_iter().flatten();
            if let Some(bundle) = candidates.chain(BUNDLES.map(PathBuf::from)).find(|file| file.is_file()) {
                let inside = format!("{MOUNT_ROOT}/certificates/{name}");
                self.mounts.push(Mount::read_only(bundle, &inside));
                self.set(name, inside);
            }
        }
    }
}
