//! Which files are tests, by the layouts that the common test runners expect.

use std::path::Path;

use super::check::is_source;

/// All that is in one of these belongs to the tests, whatever its type.
const DIRECTORIES: &str = "test tests __tests__ __test__ __mocks__ __fixtures__ __snapshots__ __image_snapshots__ \
    testdata test-data test_data testfixtures test-fixtures test_fixtures test-utils test_utils testutil testutils \
    e2e cypress unittests step_definitions";
/// Like `DIRECTORIES`, by the end of the name: `Shop.Tests`, `androidTest`, `integration-tests`, `a.spec.ts-snapshots`.
const DIRECTORY_ENDINGS: &str = "Test Tests .Specs -test -tests _test _tests -snapshots";
/// These also hold specifications in prose, so only their code and data count.
const SPEC_DIRECTORIES: &str = "spec specs";
/// Between two dots, as in `cart.test.ts` or `Cart.total.verified.txt`.
const INFIXES: &str = "test tests spec e2e e2e-spec cy test-d approved verified";
const EXTENSIONS: &str = "snap ambr golden feature bats";
/// Of a source file's name, up to its first dot.
const STEMS: &str = "test tests conftest setupTests testing testutil testutils";
const STEM_STARTS: &str = "test_ test-";
const STEM_ENDINGS: &str = "_test _tests -test _spec _unittest _SUITE Test Tests TestCase";
/// Elsewhere `PodSpec` or `AUDIT` is more likely the product's.
const SPEC_LANGUAGES: &str = "scala groovy kt swift";

fn any(list: &str, fits: impl FnMut(&str) -> bool) -> bool {
    list.split(' ').any(fits)
}

fn is_listed(list: &str, word: &str) -> bool {
    any(list, |listed| listed.eq_ignore_ascii_case(word))
}

/// `path` starts from the project's root. Tests inside a source file, as Rust has them, cannot be told by a path.
pub fn is_test_file(path: &Path) -> bool {
    let mut directories = path.parent().into_iter().flatten().filter_map(|part| part.to_str());
    let is_prose = path.extension().is_some_and(|extension| extension == "md" || extension == "rst");
    let holds_tests = |name: &str| {
        is_listed(DIRECTORIES, name)
            || any(DIRECTORY_ENDINGS, |ending| name.ends_with(ending))
            || (is_listed(SPEC_DIRECTORIES, name) && !is_prose)
    };
    directories.any(holds_tests) || (!is_prose && has_test_name(path))
}

fn has_test_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let parts: Vec<_> = name.split('.').collect();
    let [stem, infixes @ .., extension] = &parts[..] else { return false };
    if is_listed(EXTENSIONS, extension) || name.ends_with(".snap.new") {
        return true;
    }
    let is_approved_output = infixes.iter().any(|infix| matches!(*infix, "approved" | "verified"));
    let is_named_as_test = infixes.iter().any(|infix| is_listed(INFIXES, infix))
        || is_listed(STEMS, stem)
        || any(STEM_STARTS, |start| stem.starts_with(start))
        || any(STEM_ENDINGS, |ending| stem.ends_with(ending))
        || (stem.ends_with("Spec") && is_listed(SPEC_LANGUAGES, extension));
    is_approved_output || (is_named_as_test && (is_source(path) || *extension == "sh"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layouts_of_the_common_runners_are_tests() {
        let paths = "src/cart.test.ts src/Cart.spec.tsx src/__tests__/cart.js test/cart.mjs src/__mocks__/fs.js \
            src/__snapshots__/a.js.snap cypress/support/commands.js app.e2e-spec.ts src/setupTests.ts a.cy.js test.js \
            e2e/home.spec.ts-snapshots/home.png test_cart.py shop/cart_test.py conftest.py shop/tests.py \
            tests/data/a.json cart_test.go pkg/testdata/in.txt out.golden tests/cli/main.rs src/cart/tests.rs \
            src/snapshots/cart__total.snap src/test/java/Helper.java CartTest.java app/src/androidTest/A.kt \
            CartSpec.scala spec/models/cart_spec.rb spec/fixtures/users.yml test/test_helper.rb features/pay.feature \
            Shop.Tests/Helper.cs Shop.UnitTests/a.json CartTests.cs Cart.Total.verified.txt Tests/ShopTests/A.swift \
            cart_test.exs cart_unittest.cc tests/CartTest.php cli.bats test.sh";
        for path in paths.split(' ') {
            assert!(is_test_file(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_name_that_only_resembles_a_test_is_not_one() {
        let paths = "src/cart.ts src/latest.py src/contest.go latest/index.js attestation.rs src/Contest.java \
            specs/001-cart/spec.md test-plan.md api/PodSpec.java openapi.spec.yaml package.json jest.config.js \
            .github/workflows/test.yml src/snapshots/mod.rs src/testimonials.tsx test Makefile .env.test";
        for path in paths.split(' ') {
            assert!(!is_test_file(Path::new(path)), "{path}");
        }
    }
}
