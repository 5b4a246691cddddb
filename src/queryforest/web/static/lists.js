// Small questions about lists.

/** The positions in the table of rows, or of answers. */
export const positions = (rows) => rows.map(({ row }) => row);

export const sameNumbers = (one, other) => String(one) === String(other);
