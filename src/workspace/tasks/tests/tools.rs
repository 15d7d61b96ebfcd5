//! A list in the manner of each tool that writes them.

use super::*;

const KIRO: &str = "\
# Implementation Plan

- [ ] 1. 土台を作る
- [x] 1.1 Set up the project
  - _Requirements: 1.1, 2.3_
- [-] 1.2 Add the model
- [ ]* 1.3 Write property tests

- [x] 2. Checkpoint
";

const OPENSPEC: &str = "\
## 1. Backend
- [x] 1.1 Add the field
- [~] 1.2 Chart it — deferred, low priority

## 2. Tests
- [ ] Plugin
  - [x] 单元测试
  - [ ] 集成测试
";

const SPEC_KIT: &str = "\
## Format: `[ID] [P?] [Story] Description`

- **[P]**: Can run in parallel
- **[Story]**: Which story it belongs to

| Tag | When |
|---|---|
| `[VERIFY:API]` | REST calls |

## Phase 1: Setup

- [x] T001 Create the layout
- [ ] [P] T002 [US1] Add the panel

## Notes

- [P] tasks = different files
- [Story] label maps a task to a story
- [VERIFY:TEST] = unit tests
";

const SMART_RALPH: &str = "\
---
spec: login
total_tasks: 2
---

- [x] 1.1 Replace [[ ]] in the script
  - **Done when**: no `[[ ]]` is left
  - **Verify**:
    ```bash
    [ -f out ] && echo '- [ ] example'
    ```

- [ ] 1.2 [VERIFY] Quality checkpoint
";

const RALPHEX: &str = "\
# Fix long lines

## Success Criteria

- All tests pass

### Task 1: Use stdin

- [x] Add the field
- [ ] Run `make test`

### Task 2: Fix the wrapper

- [ ] Run `make test`
";

const SPECWEAVE: &str = "\
---
status: planned
---

# Tasks

## Notation

- `[ ]`: Not started

### T-001: Take a baseline

**Story**: US-1 | **Status**: [x] completed

### T-002: Close it

```bash
# Set status: ready
```

**Status**: [ ] Not Started

## Summary

- [x] Build succeeds
";

#[test]
fn each_gives_the_right_count_and_next_task() {
    for (text, count, next) in [
        (KIRO, 4, "1.2 Add the model"),
        (OPENSPEC, 4, "1.2 Chart it — deferred, low priority"),
        (SPEC_KIT, 2, "T002 [US1] Add the panel"),
        (SMART_RALPH, 2, "1.2 [VERIFY] Quality checkpoint"),
        (RALPHEX, 3, "Run `make test`"),
        (SPECWEAVE, 3, "T-002: Close it"),
    ] {
        let list = list(text);
        assert_eq!((list.tasks.len(), &*list.tasks[list.next(|_| false)[0]].name), (count, next));
    }
}
