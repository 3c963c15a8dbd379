/** Up to `limit` rows of a list that runs from the newest down, starting below the key `before`. */
export interface PageQuery {
  limit: number;
  before?: string;
}
