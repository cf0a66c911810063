// The buffer of one launch, as both the host and the kernels see it.
//
// It is an array of 16-byte blocks: the tables, one block to describe each group, then the groups.
// A group is up to 32 messages of one suite, each in a lane. It is stored in rows of one block per
// lane, so that a GPU's warp or a CPU's vector reads a row at once. Associated data and text end in
// their last row: a shorter message starts in a later one, and all lanes finish together. Ascon
// always pads, so there a string of whole blocks ends with a row that holds none of its bytes.
#ifndef EDGESEAL_KERNEL_LAYOUT_H
#define EDGESEAL_KERNEL_LAYOUT_H

enum {
  BLOCK_BYTES = 16,
  GROUP_LANES = 32,
  LANE_MULTIPLE = 4,  // a row holds whole 512-bit vectors; spare lanes have empty messages
};

// In blocks. Only the paper's kernels read the two tables, of 256 bytes each.
enum { SBOX_AT = 0, SHUFFLE_AT = 16, GROUPS_AT = 32 };

// The 32-bit words of the block that describes a group. GROUP_KIND is the suite + 256 * lanes.
enum { GROUP_START, GROUP_AD_ROWS, GROUP_TEXT_ROWS, GROUP_KIND };

// A group's rows. The text follows the associated data, and is replaced by the result.
enum { HEADER_ROW, KEY_ROW, TAG_ROW, NONCE_ROW, FIRST_AD_ROW };

// The 32-bit words of a lane's header.
enum { HEADER_AD_SIZE, HEADER_TEXT_SIZE, HEADER_VERDICT };

// The host writes VERDICT_NONE, so it can tell if a kernel did not run.
enum { VERDICT_NONE, VERDICT_OK, VERDICT_FORGED };

// Ids from proto/suites.json.
enum { SUITE_TWEAES = 1, SUITE_SESTATE = 2, SUITE_TWEGIFT = 3, SUITE_ASCON = 4 };

#endif
