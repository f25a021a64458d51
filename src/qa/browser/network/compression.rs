//! Decompresses and compresses request bodies. Chrome decompresses responses itself.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::qa::browser::state::LARGEST_BODY;
use crate::qa::model::evidence::Headers;

const BUFFER: usize = 4096;

/// Returns the codings in the order in which they were applied.
fn codings(headers: &Headers) -> Vec<String> {
    let listed = headers.get("content-encoding").into_iter().flat_map(|list| list.split(','));
    let names = listed.map(|name| name.trim().to_ascii_lowercase());
    names.filter(|name| !name.is_empty() && name != "identity").collect()
}

/// Fails with `FileTooLarge` as soon as the result passes the limit for a body.
pub(super) fn decompress(body: Vec<u8>, headers: &Headers) -> io::Result<Vec<u8>> {
    codings(headers).iter().rev().try_fold(body, |body, coding| match coding.as_str() {
        "gzip" | "x-gzip" => read_limited(MultiGzDecoder::new(&*body)),
        "deflate" => read_limited(ZlibDecoder::new(&*body)),
        "br" => read_limited(brotli::Decompressor::new(&*body, BUFFER)),
        "zstd" => read_limited(StreamingDecoder::new(&*body).map_err(io::Error::other)?),
        _ => Err(io::ErrorKind::Unsupported.into()),
    })
}

pub(super) fn compress(body: Vec<u8>, headers: &Headers) -> io::Result<Vec<u8>> {
    codings(headers).iter().try_fold(body, |body, coding| match coding.as_str() {
        "gzip" | "x-gzip" => read_limited(GzEncoder::new(&*body, Compression::fast())),
        "deflate" => read_limited(ZlibEncoder::new(&*body, Compression::fast())),
        "br" => read_limited(brotli::CompressorReader::new(&*body, BUFFER, 1, 22)),
        "zstd" => Ok(compress_to_vec(&*body, CompressionLevel::Fastest)),
        _ => Err(io::ErrorKind::Unsupported.into()),
    })
}

fn read_limited(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match source.take(LARGEST_BODY as u64 + 1).read_to_end(&mut bytes)? {
        length if length > LARGEST_BODY => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded_as(coding: &str) -> Headers {
        Headers::from([("content-encoding".into(), coding.into())])
    }

    #[test]
    fn each_coding_is_undone_and_a_cut_body_is_refused() {
        let body = br#"{"title":"Ada"}"#.repeat(20);
        for coding in ["gzip", "Deflate", "br", "zstd", "gzip, identity, br"] {
            let sent = compress(body.clone(), &encoded_as(coding)).unwrap();
            assert!(sent.len() < body.len(), "{coding}");
            assert!(
                decompress(sent[..sent.len() / 2].to_vec(), &encoded_as(coding)).is_err(),
                "{coding}"
            );
            assert_eq!(decompress(sent, &encoded_as(coding)).unwrap(), body, "{coding}");
        }
        assert!(decompress(body, &encoded_as("lz4")).is_err());
    }

    #[test]
    fn a_body_that_expands_past_the_limit_is_refused() {
        let member = compress(vec![0; 1 << 20], &encoded_as("gzip")).unwrap();
        let error = decompress(member.repeat(10_000), &encoded_as("gzip")).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
    }
}
