//! Which addresses a webhook may reach. Loopback and private ones are allowed, since bots live there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Metadata services that sit outside the link-local ranges: Alibaba's, Amazon's and Google's.
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

/// Link-local addresses are where clouds hand out a machine's credentials.
pub fn is_forbidden(address: IpAddr) -> bool {
    METADATA.contains(&address)
        || match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => {
                address.is_unicast_link_local() || embedded(address).is_some_and(|v4| is_forbidden(v4.into()))
            }
        }
}

/// The IPv4 address that a mapped, compatible or NAT64 address leads to.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, ..] => Some(Ipv4Addr::from_bits(address.to_bits() as u32)),
        _ => address.to_ipv4(),
    }
}

/// What a name resolved to, less the forbidden addresses.
pub fn permitted(resolved: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>, &'static str> {
    let addresses: Vec<_> = resolved.filter(|address| !is_forbidden(address.ip())).collect();
    if addresses.is_empty() { Err("the host resolves only to link-local addresses") } else { Ok(addresses) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_forbidden_in_every_wrapping() {
        let forbidden = "169.254.0.0 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.1.1 ::169.254.1.1 \
                         64:ff9b::169.254.1.1 fd00:ec2::254 100.100.100.200";
        for address in forbidden.split_whitespace() {
            assert!(is_forbidden(address.parse().unwrap()), "{address}");
        }
        for address in "127.0.0.1 ::1 10.0.0.7 192.168.1.2 169.253.255.255 169.255.0.0 fd00::1".split(' ') {
            assert!(!is_forbidden(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn a_name_keeps_only_its_permitted_addresses() {
        let [near, link_local] = ["10.0.0.7:80", "169.254.1.1:80"].map(|text| text.parse().unwrap());
        assert_eq!(permitted([link_local, near].into_iter()), Ok(vec![near]));
        assert!(permitted([link_local].into_iter()).is_err());
    }
}
